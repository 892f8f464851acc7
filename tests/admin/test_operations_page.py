"""docs/operations.md stays in step with the code."""

import re
from pathlib import Path

from app.chat.admin_commands import is_admin_command
from app.wording.alerts import KINDS

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "operations.md").read_text("utf-8")


def table(heading):
    section = MANUAL.partition(f"# {heading}\n")[2].partition("\n#")[0]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("| `")]
    assert rows
    return [[cell.strip() for cell in row] for row in rows]


def names(*cells):
    return set(re.findall("`([^`]+)`", " ".join(cells)))


def test_each_alert_is_listed_with_its_title_and_what_to_do():
    rows = table("What to do")
    assert {kind.strip("`"): title for kind, title, _, _ in rows} == {k: a.title for k, a in KINDS.items()}
    assert all(means and do for _, _, means, do in rows)


def test_each_metric_is_listed():
    source = (ROOT / "app/admin/status/metrics.py").read_text("utf-8")
    served = {f"kinline_{name}" for name in re.findall(r'_gauge\(\s*"(\w+)"', source)}
    assert names(*(row[0] for row in table("Metrics"))) == served


def test_each_listed_command_is_one():
    for command in names(*(cell for row in table("Admin commands") for cell in row[:2])):
        assert is_admin_command(command.replace(" CODE", "a1b2c3")), command


def test_each_listed_log_event_is_written_somewhere():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "app").rglob("*.py"))
    assert names(*(row[0] for row in table("Logs")[1:])) <= set(re.findall(r'log\.\w+\(\s*"(\w+)"', source))
