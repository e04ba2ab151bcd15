"""Write one self-contained HTML page on one or more runs."""

from pathlib import Path
from typing import Any

from mario_agent.calls import WhichCartridge
from mario_agent.commands.common import Output
from mario_agent.formats import runs
from mario_agent.formats.storage import check_output
from mario_agent.options import Options, UserPath, setting
from wrappers.errors import InputError


class Reporting(Options):
    """The report"""

    run: list[UserPath] | None = setting(
        None, "run folders; by default the newest", positional=True, nargs="*", metavar="RUN"
    )
    out: UserPath | None = setting(None, "by default report.html, inside the run if there is only one", metavar="FILE")


class Call(Output, WhichCartridge, Reporting):
    pass


GROUPS = (Reporting, WhichCartridge, Output)


def run(flags: dict[str, Any]) -> dict[str, Any]:
    call = Call.read(flags)
    folders = call.run or list(filter(None, [runs.newest_run()]))
    if not folders:
        raise InputError(f"There is no run under {runs.RUNS}/. Train one, or give its folder.")
    for folder in folders:
        runs.check_run(folder)
    out = call.out or (folders[0] if len(folders) == 1 else Path()) / runs.REPORT
    check_output(out, ".html", ".htm")

    from mario_agent.viewing.report import write_report

    print(f"Wrote {write_report(folders, out, call.rom)}")
    return call.finish({"report": str(out)})
