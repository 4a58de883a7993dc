"""examples/campaign, as its README runs it."""

import json
from pathlib import Path

import asyncpg

from support.mail import mail_server
from support.records import counts, fired

EXAMPLE = Path(__file__).parents[2] / "examples/campaign/hairspring.yaml"


async def test_each_customer_gets_the_offer_once_and_only_those_who_opened_a_reminder(launch, postgres, tmp_path):
    shop = await asyncpg.connect(postgres.url)
    await shop.execute(
        """create table customers as
           select n as id, 'No. ' || n as name, n || '@example.com' as email, 8 - n as orders from generate_series(1, 10) n"""
    )
    user = await launch(SECRET_SHOP_DATABASE=postgres.url)
    async with mail_server(tmp_path) as mail:
        text = EXAMPLE.read_text().replace(
            "{host: smtp.example.com, from: Shop <offers@example.com>}", json.dumps(mail.settings)
        )
        (tmp_path / "campaign.yaml").write_text(text)
        status, _, errors = await user.command("apply", tmp_path / "campaign.yaml")
        assert status == 0, errors
        await user.disable("offer", "reminder")  # so that the hour of the test does not matter

        def mailed():
            letters, mail.letters = mail.letters, []
            return sorted(int(letter.recipients[0].partition("@")[0]) for letter in letters)

        assert (counts(await fired(user, trigger="offer", mode="test"))["succeeded"], mailed()) == (5, [])
        first = await fired(user, trigger="offer")
        assert mailed() == [1, 2, 3, 4, 5]
        await shop.execute("update customers set orders = orders + 3")
        second = await fired(user, trigger="offer")
        assert (counts(second), mailed()) == ({"total": 8, "succeeded": 3, "left_out": 5}, [6, 7, 8])

        assert (await user.command("records", "report", "offer", "email", "opened", 2, 4, 7))[0] == 0
        await user.report_states([{"trigger": "offer", "channel": "email", "record": 4, "state": "unsubscribed"}])
        await fired(user, trigger="reminder")
        assert (mail.letters[0].subject, mailed()) == ("Your offer ends soon, No. 2", [2, 7])
        assert (await user.run(first["id"]))["records"] == {"email": {"targeted": 5, "opened": 2, "unsubscribed": 1}}

        await user.apply(
            {
                "contacts": {"desk": {"email": "desk@example.com"}},
                "alerts": {"done": {"events": ["audience_complete", "fulfillment_complete"], "to": "desk"}},
            }
        )
        await fired(user, trigger="offer")
        told = "".join(letter.body() for letter in await mail.received(2))
        assert "The audience 'loyal' has 8 records." in told
        assert "The step 'mail' fulfilled 0 of 8 records in 'email'." in told
    await shop.execute("drop table customers")
    await shop.close()
