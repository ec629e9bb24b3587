"""Reading a zstd file, with its faults raised as those of any other file."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


class ZstdFile(zstd.ZstdFile):
    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(size)
        except zstd.ZstdError as error:
            raise OSError(error) from error

    def readline(self, size: int | None = -1) -> bytes:
        try:
            return super().readline(size)
        except zstd.ZstdError as error:
            raise OSError(error) from error
