"""What the two modules' logic shares."""

from collections.abc import Callable
from typing import Any, TypeVar

import slicer
from numpy.typing import NDArray

from amyloidpet.worker.protocol import Message
from AmyloidPETCorrectionLib.views import Views
from AmyloidPETCorrectionLib.worker import Job, shared_worker

T = TypeVar("T")


class Logic:
    def __init__(self, scene: Any = None) -> None:
        """`scene` is the application's unless one is given, as it must be outside the application."""
        super().__init__()
        self.scene = slicer.mrmlScene if scene is None else scene
        for kind in (
            slicer.vtkMRMLColorLegendDisplayNode,
            slicer.vtkMRMLSequenceBrowserNode,
        ):  # a bare scene lacks them
            if not self.scene.IsNodeClassRegistered(kind.__name__):
                self.scene.RegisterNodeClass(kind())
        self.views = Views(self.scene)
        self.worker = shared_worker()

    def start(
        self, task: str, content: dict[str, Any], arrays: dict[str, NDArray[Any]], finish: Callable[[Message], T]
    ) -> Job[T]:
        return Job(self.worker, Message({"task": task, **content}, arrays), finish)
