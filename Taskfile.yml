# Run these through ./dev, which installs what they need.
version: "3"
silent: true

tasks:
  default:
    cmds:
      - task --list

  up:
    desc: Run Hairspring with examples/quickstart
    cmds:
      - hairspring up examples/quickstart {{.CLI_ARGS}}

  hairspring:
    desc: Run the command line, as in ./dev hairspring runs list
    cmds:
      - hairspring {{.CLI_ARGS}}

  test:
    desc: Run every check and test; arguments go to pytest
    cmds:
      - task: lint
      - python -m compileall -q shared services # the tests start hundreds of processes
      # In the order of collection, which puts the slow files first.
      - pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder {{.CLI_ARGS}}

  fuzz:
    desc: Run schemathesis at length against a cluster of its own; FUZZ_SEED picks another seed
    cmds:
      - FUZZ_EXAMPLES=100 pytest tests/e2e/test_fuzz.py --capture no

  limits:
    desc: Try each size limit from both sides under a memory cap, with the slow cases too
    cmds:
      - pytest tests/e2e/test_size_limits.py tests/e2e/heavy_limits.py

  lowest:
    desc: Test with the oldest libraries that pyproject.toml allows; arguments go to pytest, in place of the usual files
    vars:
      USUAL: tests/unit tests/e2e/test_events.py tests/e2e/test_workers.py tests/e2e/test_webhooks.py tests/e2e/test_email.py
    cmds:
      - uv venv --quiet --clear --no-project --python .venv/bin/python .lowest
      - uv pip install --quiet --compile-bytecode --python .lowest --resolution lowest-direct --only-binary ":all:" --no-binary nkeys --requirement pyproject.toml --extra dev
      - uv pip install --quiet --python .lowest --no-deps --editable .
      - PATH="$PWD/.lowest/bin:$PATH" pytest {{.CLI_ARGS | default .USUAL}}

  lint:
    desc: Check style, types, imports, and that proto/ is current
    cmds:
      - ruff check
      - ruff format --check --quiet
      - mypy
      - lint-imports --no-cache --no-logo
      - python proto/generate.py --check

  format:
    desc: Format the code
    cmds:
      - ruff check --fix-only --quiet
      - ruff format

  proto:
    desc: Write proto/ and the client's result types again from the API's types
    cmds:
      - python proto/generate.py

  pin:
    desc: Write constraints.txt again from pyproject.toml; with --upgrade, at the latest releases
    cmds:
      - uv pip compile pyproject.toml --quiet --extra dev --universal --python-version 3.14 --no-header --no-annotate --output-file constraints.txt {{.CLI_ARGS}}
      # Each pin has a build for every Python and processor that is supported. nkeys is pure Python, and has only its source.
      - for:
          matrix:
            PYTHON: ["3.14", "3.15"]
            PROCESSOR: [x86_64, aarch64]
        cmd: uv pip compile pyproject.toml --quiet --extra dev --constraint constraints.txt --only-binary ":all:" --no-binary nkeys --python-version {{.ITEM.PYTHON}} --python-platform {{.ITEM.PROCESSOR}}-manylinux_2_28 >/dev/null

  bench:
    desc: Measure Hairspring beside its peers, as in ./dev bench S1 S5
    cmds:
      - python benchmarks/run.py {{.CLI_ARGS}}

  chaos:
    desc: Strike a private installation with faults and check the guarantees, as in ./dev chaos --faults kills
    dir: tests
    cmds:
      - python -m chaos.drill {{.CLI_ARGS}}

  fixture:
    desc: Write the stored data of the next release, for the test of upgrades
    dir: tests
    cmds:
      - python -m support.dumps
