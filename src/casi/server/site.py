"""All that one server holds, which each route is handed."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from casi.api import loaded_model, warm_up
from casi.batch import FillOptions
from casi.errors import FileError
from casi.files import read_photo
from casi.server import limits
from casi.server.desk import Desk
from casi.server.document import Document
from casi.server.names import file_name
from casi.server.shelf import Shelf

T = TypeVar("T")

STATIC = Path(__file__).with_name("static")


class Site:
    """`photos` is a photo to start with or a folder to choose from. Without `output`, saving downloads."""

    def __init__(self, options: FillOptions, photos: Path | None = None, output: Path | None = None) -> None:
        self.options, self.output = options, output
        self.desk, self.shelf = Desk(), Shelf()
        self.folder = photos if photos and photos.is_dir() else None
        self.example, self.first = self.shelf.offer(STATIC, Path("example.jpg")), None
        if photos and not self.folder:
            read_photo(photos, max_pixels=options.max_pixels)  # A bad one is named now, not in the browser.
            self.first = self.shelf.offer(photos.resolve().parent, Path(photos.resolve().name))
        if output and output.exists() and not output.is_dir():
            raise FileError(f"{output} is a file, and --output-dir takes a folder.")
        if output:
            output.mkdir(parents=True, exist_ok=True)
        loaded_model(options.model)
        # Showing has threads of its own, so that it never waits for the queue.
        self._workers, self._showers = ThreadPoolExecutor(limits.WORKERS), ThreadPoolExecutor(limits.WORKERS)

    def warm_up(self) -> None:
        self._workers.submit(warm_up, self.options.model).result()

    async def work(self, job: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._workers.submit(job))

    async def show(self, job: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._showers.submit(job))

    def open(self, file: Path | bytes, name: Path) -> Document:
        """`name` is the photo's path within the folder that it came from."""

        def read() -> Document:
            photo = read_photo(file, name=name.name, max_pixels=self.options.max_pixels)
            return Document(photo, name.parent / file_name(name.name, photo.format))

        return self.desk.open(read)


async def _site(request: Request) -> Site:
    return request.app.state.site


ThisSite = Annotated[Site, Depends(_site)]
