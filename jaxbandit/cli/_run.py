"""`jaxbandit run`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxbandit._core.errors import InputError
from jaxbandit._core.files import unused
from jaxbandit.cli._options import Device, Plot, RawData
from jaxbandit.cli._output import check_outputs, save_plot, save_result, say


def run(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="An experiment file.")],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.nc",
            help="Where to save the result; by default, in a new file named after FILE.",
        ),
    ] = None,
    plot: Plot = None,
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep finished chunks here, and resume from them."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", help="Chunks to work on at once; by default, all cores."),
    ] = None,
    device: Device = None,
    raw_data: RawData = False,
) -> None:
    """Run the study that an experiment file describes, and save its result."""
    default = Path(f"{file.stem}.nc")
    check_outputs(file, out or unused(default), plot)

    from jaxbandit.cli._experiment import Experiment

    experiment = Experiment(file)
    check_outputs(experiment.data_files(), out, plot)
    with _cluster(scheduler) as cluster:
        given = {"checkpoint": checkpoint, "workers": workers, "device": device}
        result = experiment.run(
            cluster | {name: value for name, value in given.items() if value is not None}
        )
    say(f"{result!r}\n")
    save_result(result, out or unused(default), raw_data)  # another run may have taken a name
    if plot is not None:
        save_plot(result.plot, plot)


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[dict[str, Any]]:
    if address is None:
        yield {}
        return
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address} cannot be reached ({error}): check it") from None
    with client:
        # A batch queue may not have started any worker yet.
        yield {
            "executor": client.get_executor(),
            "workers": sum(client.nthreads().values()) or None,
        }
