"""Times the commands on seeded input of two sizes, on Linux.

Usage: python3 bench/commands.py target/release/a2a-forge
"""

import json
import random
import resource
import subprocess
import sys
from collections.abc import Callable

FORGE = sys.argv[1]
RUNS = 5
WORDS = ["order", "Müller", "2291", '"net"', "amount\n", "delivered", "€", "of"]
Input = Callable[[int], bytes]


def prose(words: int) -> str:
    return " ".join(random.choices(WORDS, k=words))


def task(messages: int) -> bytes:
    def message(number: int) -> dict:
        data = {"rows": [{"line": line, "note": prose(3)} for line in range(3)]}
        parts = [{"text": prose(30)}, {"data": data}]
        return {"messageId": f"m{number}", "role": "ROLE_USER", "parts": parts}

    history = [message(number) for number in range(messages)]
    status = {"state": "TASK_STATE_WORKING"}
    return json.dumps({"id": "t", "contextId": "c", "status": status, "history": history}).encode()


def stream(chunks: int) -> bytes:
    def chunk(number: int) -> dict:
        artifact = {"artifactId": "a", "parts": [{"text": prose(5)}]}
        update = {"taskId": "t", "contextId": "c", "artifact": artifact, "append": number > 0}
        return {"artifactUpdate": update}

    events = [{"task": json.loads(task(1))}, *map(chunk, range(chunks))]
    return "\n".join(map(json.dumps, events)).encode()


def card(skills: int) -> bytes:
    modes = {f"skill-{number}": f"application/vnd.s{number}.v1+json" for number in range(skills)}
    schema = {"type": "object", "properties": {word: {"type": "string"} for word in "abcdefgh"}}
    params = {
        "schemas": [{"mediaType": mode, "schema": schema} for mode in modes.values()],
        "skills": [{"skillId": skill, "canonicalInputMode": mode} for skill, mode in modes.items()],
    }
    uri = "https://a2a-protocol.org/extensions/media-type-schemas/v1"
    listed = [{"id": skill, "inputModes": [mode]} for skill, mode in modes.items()]
    capabilities = {"extensions": [{"uri": uri, "params": params}]}
    return json.dumps({"capabilities": capabilities, "skills": listed}).encode()


def run(command: str, given: bytes) -> bytes:
    arguments = [FORGE, *command.split(), "-"]
    return subprocess.run(arguments, input=given, capture_output=True, check=True).stdout


def task_as(form: str) -> Input:
    return lambda messages: run(f"convert --type Task --to {form}", task(messages))


def cpu_milliseconds(command: str, given: bytes) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, given)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def row(command: str, make: Input, size: int, url: str = "") -> None:
    inputs = [make(count) for count in (1, size, 10 * size)]
    times = [min(cpu_milliseconds(f"{command} {url}", it) for _ in range(RUNS)) for it in inputs]
    cells = " | ".join(f"{time:.1f}" for time in times)
    print(f"| `{command}` | {len(inputs[1]) // 1000:,} | {cells} | {times[2] / times[1]:.1f} |")


random.seed(1)
print("| CPU ms | Usual input, kB | Smallest | Usual | Ten times that | Growth |")
print("| --- |" + " --: |" * 5)
row("check", task, 2000)
row("convert --to proto", task, 2000)
row("convert --from proto --type Task", task_as("proto"), 2000)
row("convert --to 0.3", task, 2000)
row("convert --from 0.3", task_as("0.3"), 2000)
row("translate --to openwop", stream, 10_000)
row("bindings", card, 50)
serve = [FORGE, "demo", "--store", "memory", "--listen", "127.0.0.1:0"]
with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as demo:
    try:
        assert demo.stdout
        row("send", lambda words: prose(words).encode(), 100_000, demo.stdout.readline())
    finally:
        demo.terminate()
