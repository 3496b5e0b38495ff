"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import logging
import signal
import sys
from collections import Counter
from collections.abc import Callable

import typer

from dialoguebert.cli import files, operating, pipeline
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.startup import collect_rarely

app = typer.Typer(
    help="Turn raw chat logs into models that understand conversations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a pretty traceback can show variables, and so raw text
)
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Run the pipeline": [pipeline.demo, pipeline.init, pipeline.run, pipeline.ablate],
    "Keep it running": [operating.ui, operating.status, operating.rollback, operating.clean],
    "Work on files": [files.convert, files.anonymize, files.finetune],
    "Use a model": [files.predict, files.evaluate, files.suggest, files.embed],
}
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


class OnceEach(logging.Filter):
    """Inputs are listed by the early checks and again by the stages, and one warning is enough."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: Counter[str] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        self.seen[record.getMessage()] += 1
        return self.seen[record.getMessage()] == 1


def main() -> None:
    collect_rarely()
    logger, handler = logging.getLogger("dialoguebert"), logging.StreamHandler()
    handler.addFilter(OnceEach())
    logger.addHandler(handler)
    logger.propagate = False
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # an orderly exit stops Prefect's temporary server too
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if not error.strerror:
            raise
        sys.exit(f"Error: {error.strerror}" + (f": {error.filename}" if error.filename else ""))
