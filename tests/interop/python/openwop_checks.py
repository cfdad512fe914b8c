"""Our test host in its v2 form, through the official OpenWOP client."""

import sys
import traceback
from unittest import TestCase

from openwop_client import CreateRunRequest, OpenwopClient, ResolveInterruptRequest, WopError

client = OpenwopClient(sys.argv[1], "key-acme", timeout=20)
expect = TestCase()


def start(workflow: str, key: str | None = None) -> str:
    request = CreateRunRequest(workflowId=workflow, inputs={"prompt": "2"})
    return client.runs_create(request, idempotency_key=key).runId


def until(run: str, kind: str) -> dict:
    return next(event.payload for event in client.runs_events(run) if event.type == kind)


def discovery() -> None:
    expect.assertEqual(client.discovery_capabilities().preferredVersion, "2.0")
    expect.assertEqual(client.workflows_get("invoice")["variables"][0]["name"], "amount")


def outputs() -> None:
    run = start("echo", "a-key-that-is-long-enough")
    expect.assertEqual(until(run, "run.completed"), {"outputs": {"prompt": "2"}})
    expect.assertEqual(start("echo", "a-key-that-is-long-enough"), run)
    expect.assertEqual(client.runs_get(run).owner.tenant, "acme")


def failure() -> None:
    run = start("fail")
    until(run, "run.failed")
    expect.assertEqual(client.runs_get(run).error.message, "The ledger is closed.")
    with expect.assertRaises(WopError) as refusal:
        client.runs_cancel(run)
    expect.assertEqual(refusal.exception.envelope.error, "run_terminal")


def cancellation() -> None:
    run = start("idle")
    expect.assertIn(client.runs_cancel(run).status, ["cancelling", "cancelled"])
    until(run, "run.cancelled")


def interrupts() -> None:
    for workflow, status, value in [
        ("approval", "waiting-approval", {"action": "accept"}),
        ("clarify", "waiting-input", {"answers": [{"id": "colour", "answer": "Blue"}]}),
        ("event", "waiting-external", {"order": 7}),
        ("credential", "waiting-input", {"outcome": "authorized"}),
    ]:
        run = start(workflow)
        until(run, "interrupt.requested")
        snapshot = client.runs_get(run)
        expect.assertEqual(snapshot.status, status)
        client.interrupts_resolve_by_run(run, snapshot.currentNodeId, ResolveInterruptRequest(value))
        until(run, "run.completed")


def polling() -> None:
    run = start("count")
    until(run, "run.completed")
    page = client.runs_poll_events(run, after_sequence=1)
    expect.assertEqual([it.payload.get("chunk") for it in page.events], ["0 ", "1 ", None])
    expect.assertTrue(page.isTerminal)


def artifacts() -> None:
    run = start("report")
    artifact = until(run, "artifact.created")["artifactId"]
    expect.assertEqual(client.runs_get_artifact(run, artifact), {"rows": 3})
    expect.assertIsNone(client.runs_get_artifact(run, "lost"))


for check in [discovery, outputs, failure, cancellation, interrupts, polling, artifacts]:
    try:
        check()
        print("ok", check.__name__)
    except Exception:  # noqa: BLE001 - one failed check must not hide the others
        print("FAILED", check.__name__)
        traceback.print_exc()
