"""Write one self-contained HTML page on runs or weights files."""

from pathlib import Path
from typing import Any

from mario_agent.calls import OwnCode, WhichCartridge
from mario_agent.commands.common import Output
from mario_agent.formats import runs
from mario_agent.formats.storage import check_output
from mario_agent.options import Episodes, Options, Stages, UserPath, setting
from mario_agent.parts import Parts
from wrappers.errors import InputError


class Reporting(Options):
    """The report"""

    run: list[str] | None = setting(
        None,
        "run folders, folders of runs, weights files, or pretrained; by default the newest run",
        positional=True,
        nargs="*",
        metavar="RUN",
    )
    out: UserPath | None = setting(None, "by default report.html, inside RUN if that is one folder", metavar="FILE")
    csv: UserPath | None = setting(None, "write the numbers too", metavar="FILE.csv")
    figure: UserPath | None = setting(None, "write a vector figure of the main curves too", metavar="FILE.pdf|.svg")
    episodes: Episodes | None = setting(None, "play this many new ones of each stage, in place of the best check's")
    stage: Stages | None = setting(None, "play new episodes of these stages", metavar="STAGES")


class Call(Output, WhichCartridge, OwnCode, Reporting):
    pass


GROUPS = (Reporting, OwnCode, WhichCartridge, Output)


def run(flags: dict[str, Any]) -> dict[str, Any]:
    call = Call.read(flags)
    names = call.run or [str(folder) for folder in [runs.newest_training()] if folder]
    if not names:
        raise InputError(f"There is no run under {runs.RUNS}/. Train one, or give its folder, or pretrained.")
    first = Path(names[0]).expanduser()
    is_one_folder = len(names) == 1 and names[0] not in runs.SHIPPED and first.is_dir()
    out = call.out or (first if is_one_folder else Path()) / runs.REPORT
    for path, suffixes in ((out, (".html", ".htm")), (call.csv, (".csv",)), (call.figure, (".pdf", ".svg"))):
        if path:
            check_output(path, *suffixes)

    from mario_agent.viewing.report import write_page
    from mario_agent.viewing.report.groups import make_groups
    from mario_agent.viewing.report.subjects import Fresh, find_sources, read_subject

    sources = find_sources(names)
    fresh = Fresh(call.episodes, call.stage, call.rom, Parts.load(call.model_dump(include=set(OwnCode.model_fields))))
    groups = make_groups([read_subject(source, fresh) for source in sources])
    if call.figure:
        from mario_agent.viewing.report.figure import write_figure

        write_figure(groups, call.figure)
    write_page(groups, out, call.rom)
    if call.csv:
        from mario_agent.viewing.report.spreadsheet import write_csv

        write_csv(groups, call.csv)
    written = {"report": out, "csv": call.csv, "figure": call.figure}
    for path in filter(None, written.values()):
        print(f"Wrote {path}")
    return call.finish({name: path and str(path) for name, path in written.items()})
