"""examples/kubernetes-job, against a stand-in for the three routes that it uses."""

import pytest
from aiohttp import web

from hairspring_services.cli.files import read_sources
from support.cases import ROOT
from support.cluster import free_port

JOBS = "/apis/batch/v1/namespaces/reports/jobs"


@pytest.mark.parametrize(("report", "state"), [("Complete", "succeeded"), ("Failed", "failed"), ("endless", "stopped")])
async def test_the_job_is_created_followed_and_cleaned_up(user, tmp_path, report, state):
    jobs, deleted = {}, []

    async def create(request):
        assert request.headers["Authorization"] == "Bearer account-token"
        job = await request.json()
        jobs[job["metadata"]["name"]] = [job["spec"]["template"]["spec"]["containers"][0]["args"][0], 0]
        return web.json_response(job, status=201)

    async def read(request):
        job = jobs[request.match_info["name"]]
        job[1] += 1
        ended = {
            "conditions": [{"type": job[0], "status": "True"}],
            **({"succeeded": 1} if job[0] == "Complete" else {}),
        }
        return web.json_response({"status": ended if job[1] >= 3 else {"active": 1}})

    async def delete(request):
        deleted.append(jobs.pop(request.match_info["name"]))
        return web.json_response({})

    app = web.Application()
    app.add_routes([web.post(JOBS, create), web.get(JOBS + "/{name}", read), web.delete(JOBS + "/{name}", delete)])
    runner, port = web.AppRunner(app), free_port()
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    try:
        (tmp_path / "token").write_text("account-token")
        document = read_sources([ROOT / "examples/kubernetes-job"]).document
        document["connections"] = {
            report: {"http": {"base_url": f"http://127.0.0.1:{port}", "token_file": str(tmp_path / "token")}}
        }
        workflow = document["workflows"]["run-job"]
        for step in (*workflow["steps"][:2], *workflow["finally"]):
            step["http"]["connection"] = report
        workflow["steps"][1]["repeat"]["every"] = "50ms"
        document["triggers"]["reports"]["stop_after"]["duration"] = "2s" if report == "endless" else "1h"
        await user.apply(document)
        run = await user.wait(await user.fire("reports", data={"report": report}), timeout=30)
    finally:
        await runner.cleanup()
    assert (run["state"], jobs, len(deleted)) == (state, {}, 1), run["reason"]
    assert report == "endless" or deleted[0][1] == 3
