"""A long job's progress, on the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from osteoglia.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    with tqdm(total=1, mininterval=2, miniters=0, bar_format="{desc} {percentage:3.0f}%|{bar:30}|{postfix}") as bar:

        def watch(progress: Progress) -> None:
            bar.total, bar.desc = progress.total, progress.stage
            if progress.seconds_left is not None:
                bar.postfix = f"{tqdm.format_interval(progress.seconds_left)} left"
            bar.update(progress.done - bar.n)

        yield watch
