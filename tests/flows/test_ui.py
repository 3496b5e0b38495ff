"""`dialoguebert ui` in a real browser. The tests share one project and one server, and build on each other."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.requests import Request
from starlette.responses import Response
from starlette.testclient import TestClient
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from dialoguebert.ui.server import patient
from projects import ONE_TASK, Project, all_ended, eventually, family, free_port, ranks_of

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PATIENCE = 60_000
ENDLESS = "pretrain.steps=1000000"


class Ui:
    def __init__(self, project):
        self.project, self.port = project, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [sys.executable, "-m", "dialoguebert", "ui", self.project.path, "--port", str(self.port)]
        environment = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
        environment["PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS"] = "2"
        environment["PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS"] = "3"
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
        said = self.process.stderr.readline() + self.process.stderr.readline()
        assert self.url in said

    def api(self, path, method="POST", **body):
        response = httpx.request(method, f"{self.url}/api/{path}", json=body or None, timeout=60).raise_for_status()
        return response.json() if response.content else None

    def deployment(self, name):
        return next(each["id"] for each in self.api("deployments/filter") if each["name"] == name)

    def trigger(self, name, **parameters):
        return self.api(f"deployments/{self.deployment(name)}/create_flow_run", parameters=parameters)["id"]

    def state(self, run):
        return self.api(f"flow_runs/{run}", "GET")["state"]

    def ending(self, run):
        eventually(lambda: self.state(run)["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED"))
        return self.state(run)["name"]


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    ui = Ui(Project.create(tmp_path_factory.mktemp("support chats"), ONE_TASK))
    ui.start()
    yield ui
    ui.process.terminate()
    ui.process.communicate()


@pytest.fixture(scope="module")
def page():
    if not BROWSER:
        pytest.skip("no Chromium is installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER, args=QUIET).new_page()
        page.set_default_timeout(PATIENCE)
        expect.set_options(PATIENCE)
        yield page


def submit_form(ui, page, name, fill=lambda: None):
    page.goto(f"{ui.url}/deployments")
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_url("**/deployments/deployment/**")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Custom run").click()
    fill()
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("button", name="Submit").click()
    run = created.value.json()["id"]
    page.goto("about:blank")  # the page polls, and the run needs the cores
    return run


def open_run(ui, page, run, tab):
    page.goto(f"{ui.url}/runs/flow-run/{run}")
    page.get_by_role("tab", name=tab).click()
    return page.get_by_role("tabpanel")


def test_the_pipeline_runs_from_the_browser_and_shows_its_tasks_scores_curves_and_report(ui, page):
    run = submit_form(ui, page, "pipeline")
    assert ui.ending(run) == "Completed"
    expect(open_run(ui, page, run, "Task Runs")).to_contain_text("promote:intent")
    for key, shown in [("scores", "Promoted to version 1"), ("stages", "it has no output yet")]:
        open_run(ui, page, run, "Artifacts").get_by_text(key, exact=True).click()
        expect(page.get_by_role("main").last).to_contain_text(shown)
    open_run(ui, page, run, "Artifacts").get_by_text("pretrain-curves").click()
    page.wait_for_function("document.querySelector('img[src^=\"data:image/svg+xml;base64\"]')?.naturalWidth > 100")
    open_run(ui, page, run, "Artifacts").get_by_text("report", exact=True).click()
    page.goto(ui.url + page.get_by_role("link", name="Open the report").get_attribute("href"))
    expect(page.get_by_role("heading", name="What ran, and why")).to_be_visible()


def test_one_stage_is_chosen_from_a_drop_down(ui, page):
    def fill():
        page.get_by_role("button", name="Select stage").click()
        page.get_by_role("option", name="encode").click()
        page.get_by_role("switch", name=re.compile("^force")).click()

    run = submit_form(ui, page, "stage", fill)
    assert ui.ending(run) == "Completed"
    open_run(ui, page, run, "Artifacts").get_by_text("stages", exact=True).click()
    expect(page.get_by_role("row", name=re.compile("encode ran .* it was forced"))).to_be_visible()
    expect(page.get_by_role("row", name=re.compile("pretrain cached"))).to_be_visible()


def test_cancelling_in_the_browser_stops_the_ranks_and_lets_a_queued_run_start(ui, page):
    endless = ui.trigger("pipeline", overrides=[ENDLESS, "pretrain.processes=2"])
    ranks = eventually(lambda: len(found := ranks_of(ui.process)) == 2 and found)
    queued = ui.trigger("pipeline")
    eventually(lambda: ui.state(queued)["name"] == "AwaitingConcurrencySlot")
    page.goto(f"{ui.url}/runs/flow-run/{endless}")
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name="Cancel").click()
    page.get_by_role("button", name="Cancel Flow Run").click()
    assert ui.ending(endless) == "Cancelled"
    page.goto("about:blank")
    eventually(lambda: all_ended(ranks))
    assert ui.ending(queued) == "Completed"


def test_other_pages_cannot_drive_the_api(ui):
    for headers in ({"Origin": "http://other.example"}, {"Origin": "null"}, {"Host": f"other.example:{ui.port}"}):
        assert httpx.post(f"{ui.url}/api/deployments/filter", headers=headers).status_code == 403
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{ui.port}/api/events/in", origin="http://localhost:1", subprotocols=["prefect"])
    assert httpx.get(f"{ui.url}/api/health").headers["X-Frame-Options"] == "DENY"


def test_after_a_power_cut_a_schedule_fires_by_itself_and_picks_up_a_new_file(ui):
    cut_short = ui.trigger("pipeline", overrides=[ENDLESS])
    eventually(lambda: ranks_of(ui.process))
    processes = family(ui.process)
    for process in (ui.process, *processes):
        process.kill()
    ui.process.communicate()
    eventually(lambda: all_ended(processes))

    (ui.project.folder / "prefect.yaml").write_text(
        "deployments: [{name: pipeline, entrypoint: dialoguebert.flows.pipeline.pipeline, concurrency_limit: 1,"
        " work_pool: {name: dialoguebert}, schedules: [{interval: 10}],"
        " parameters: {overrides: [pretrain.steps=0, 'tasks={}']}}]"
    )
    ui.project.add_log("today", seed=7)
    ui.start()
    assert ui.ending(cut_short) == "Crashed"
    eventually(lambda: json.loads((ui.project.work / "encode/latest.json").read_bytes())["counts"]["dialogues"] == 50)
    ui.api(f"deployments/{ui.deployment('pipeline')}/pause_deployment")


def test_ctrl_c_stops_everything_also_amid_a_training(ui):
    ui.trigger("stage", stage="anonymize", onwards=True, overrides=[ENDLESS])
    eventually(lambda: ranks_of(ui.process))
    processes = family(ui.process)
    ui.process.send_signal(signal.SIGINT)
    assert ui.process.wait() == 0
    assert all_ended(processes)


def test_a_request_that_finds_the_database_busy_is_tried_again():
    statuses = [200, 503, 503]

    async def echo(scope, receive, send):
        await Response(await Request(scope, receive).body(), statuses.pop())(scope, receive, send)

    response = TestClient(patient(echo)).post("/", content=b"submit")
    assert (response.status_code, response.content) == (200, b"submit")
