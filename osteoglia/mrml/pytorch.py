"""Installing what training needs, when the user asks for it."""

import importlib
from subprocess import CalledProcessError

import slicer
import slicer.packaging

from osteoglia.errors import InputError

TORCH_VERSION = ">=2.2"
ONNX = "onnx>=1.17"


def ensureTraining() -> bool:
    """False if the user declines."""
    importlib.invalidate_caches()
    try:
        if not slicer.packaging.pip_check(f"torch{TORCH_VERSION}") and not _installTorch():
            return False
        if not slicer.packaging.pip_check(ONNX):
            if not slicer.util.confirmOkCancelDisplay(f"Install {ONNX} into Slicer's Python, from the internet?"):
                return False
            slicer.packaging.pip_install([ONNX], requester="OsteoGlia")
    except CalledProcessError as error:
        raise InputError(
            "The installation failed. Behind a firewall, install torch and onnx from wheels, as the manual shows."
        ) from error
    return True


def _installTorch() -> bool:
    """The PyTorch extension picks the build that suits the computer's GPU. It and Slicer each ask first."""
    try:
        from PyTorchUtils import PyTorchUtilsLogic
    except ImportError:
        manager = slicer.app.extensionsManagerModel()
        if manager and manager.installExtensionFromServer("PyTorch", False):
            raise InputError("The PyTorch extension is installed. Restart Slicer, and click Start again.") from None
        raise InputError("Fine-tuning needs the PyTorch extension. Install it in the Extensions Manager.") from None
    return PyTorchUtilsLogic().installTorch(askConfirmation=True, torchVersionRequirement=TORCH_VERSION) is not None
