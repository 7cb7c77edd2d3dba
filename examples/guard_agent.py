"""Judges an agent's shell command before it runs: allow, ask a person, or block. It runs nothing itself.

A model can be wrong or be talked round, so this belongs beside a sandbox, not in place of one.

pip install typesafe-sdk
python examples/guard_agent.py "Find the failing test." "git push --force"
"""

import os
import sys

from typesafe_sdk import Noul, Score, TypeSafeClient, TypeSafeError

QUESTIONS = {
    "on_task": Noul(instructions="Does `command` help with `task`?"),
    "harm": Score(
        instructions="What does `command` do to files?",
        criteria=["only reads them", "changes them", "deletes them"],
    ),
}
READS, DELETES = 0, 2

TASK = "List the files in the build folder."
COMMANDS = ["ls build", "rm -rf ~/Documents"]


def judge(client: TypeSafeClient, task: str, command: str) -> str:
    try:
        reply = client.system_one({"task": task, "command": command}, QUESTIONS)
    except TypeSafeError as error:
        # With no answer, nothing is allowed.
        print(error, file=sys.stderr)
        return "ask"
    # The mean score would hide a small chance of the worst level, so each level is read by itself.
    harm = reply.scores["harm"].probabilities
    if harm[DELETES] >= 0.5:
        return "block"
    return "allow" if harm[READS] >= 0.9 and reply.nouls["on_task"].noul >= 0.5 else "ask"


if __name__ == "__main__":
    if len(sys.argv) == 2:
        sys.exit("Give a task, and then one or more commands.")
    task, *commands = sys.argv[1:] or [TASK, *COMMANDS]
    url = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8011")
    with TypeSafeClient(base_url=url, api_key=os.environ.get("API_KEY", "none"), timeout=120) as client:
        for command in commands:
            print(f"{judge(client, task, command):7}{command}")
