"""Where the pack's parts and the host's CUDA are."""

import os
import sys
from pathlib import Path

PACK = Path(__file__).resolve().parents[1]
PACKAGE = PACK / "randjit"


def cuda_files(pattern: str) -> list[Path]:
    """The matches in the toolkit, then in NVIDIA's wheels."""
    roots = [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))]
    roots += [root for folder in sys.path for root in Path(folder).glob("nvidia/*")]
    return [path for root in roots for path in sorted(root.glob(pattern))]


def joined(*folders: str | Path | None) -> str:
    return os.pathsep.join(str(folder) for folder in folders if folder)


def library_path_for_programs() -> str:
    """Lets a C++ program find the NVRTC and cuRAND that only this Python's wheels may have."""
    libraries = cuda_files("lib*/libnvrtc.so.*") + cuda_files("lib*/libcurand.so.*")
    return joined(*dict.fromkeys(path.parent for path in libraries))
