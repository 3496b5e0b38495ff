import json
import subprocess
import sys

from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import WorkPoolCreate

from chats import ROOT, write_jsonl
from dialoguebert.demo.chats import generate_chats


def test_a_worker_runs_the_pipeline_that_prefect_yaml_deploys(server, tmp_path):
    def prefect(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "prefect", "--no-prompt", *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    (tmp_path / "prefect.yaml").write_bytes((ROOT / "prefect.yaml").read_bytes())
    (tmp_path / "pipeline.yaml").write_text("corpus: logs\npretrain: {steps: 0}")
    write_jsonl(tmp_path / "logs/a.jsonl", generate_chats(20, seed=0))
    with get_client(sync_client=True) as client:
        client.create_work_pool(WorkPoolCreate(name="dialoguebert", type="process"))
    prefect("deploy", "--all")
    with get_client(sync_client=True) as client:
        forms = {each.name: each.parameter_openapi_schema["properties"] for each in client.read_deployments()}
    assert set(forms) == {"pipeline", "stage", "predict", "ablate"}
    assert all(field["description"] for form in forms.values() for field in form.values())
    prefect("deployment", "run", "dialoguebert/pipeline")
    prefect("worker", "start", "--pool", "dialoguebert", "--run-once")
    assert json.loads((tmp_path / "work/encode/latest.json").read_bytes())["counts"]["dialogues"] == 20
