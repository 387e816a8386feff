"""The command line: init, measure, fit and forecast. Studies are run by Snakemake."""

import argparse
import sys
import warnings
from pathlib import Path

from flockcast import __version__
from flockcast.cli import fit, forecast, measure
from flockcast.errors import FlockcastError
from flockcast.machine import use_utf8_output


def main(arguments: list[str] | None = None) -> None:
    use_utf8_output()
    options = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)  # type: ignore[assignment]
            options.run(options)
    except FlockcastError as error:
        sys.exit(f"flockcast: {error}")
    except MemoryError as error:
        sys.exit(f"flockcast: out of memory ({error}): read fewer frames, or raise the memory limit")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="flockcast",
        description="Measure and forecast the order of flocks.",
        epilog="Simulations and studies are run by Snakemake: flockcast init DIR, then snakemake --cores N figures.",
    )
    parser.add_argument("--version", action="version", version=f"flockcast {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    def command(name: str, usage: str, purpose: str, example: str) -> argparse.ArgumentParser:
        """With a usage of one line, since it comes before every error."""
        words = {"usage": f"flockcast {name} {usage}", "epilog": f"example: flockcast {name} {example}"}
        return commands.add_parser(name, help=purpose, description=purpose, **words)  # type: ignore[arg-type]

    init = command("init", "DIR", "write a study folder; files that exist are kept", "my-study")
    init.add_argument("folder", metavar="DIR", type=Path)
    init.set_defaults(run=_init)

    files, model = "FILE [FILE ...] [options]", "MODEL FILE [options]"
    measure.add_arguments(
        command("measure", files, "measure the order in each frame of recorded tracks", "fish.csv --out order.csv")
    )
    fit.add_arguments(command("fit", files, "fit the Vicsek model to recorded tracks", "fish.csv --step 5"))
    forecast.add_arguments(
        command("forecast", model, "forecast a flock from one frame", "model.safetensors fish.csv --frame 900")
    )
    return parser


def _init(options: argparse.Namespace) -> None:
    from flockcast.study import init_study

    for path, written in init_study(options.folder).items():
        print("wrote" if written else "kept ", path)
    print(f"Next, in {options.folder.resolve()}:")
    print("  snakemake --cores all figures                          draws the papers' figures")
    print("  snakemake --cores all studies --configfile mine.yaml   builds what you have put into mine.yaml")
