"""Values to bytes and back, and writes that never leave half a file."""

from timesift_core.storage.atomic import PathLike, check_folder, replacing, write_text

__all__ = ["PathLike", "check_folder", "replacing", "write_text"]
