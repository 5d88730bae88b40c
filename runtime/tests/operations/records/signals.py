"""Fourier transforms."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.fft import fft, ifft, irfft, rfft

from .record import FLOAT, Record

real = torch.view_as_real


def as_complex(x: Tensor) -> Tensor:
    return torch.view_as_complex(x.contiguous())


def stft(x: Tensor, window: Tensor) -> Tensor:
    return real(torch.stft(x, len(window), len(window) * 2 // 5 + 1, window=window, return_complex=True).mT)


def plain_stft(x: Tensor) -> Tensor:
    size = min(len(x), 1021) * 4 // 5
    return real(torch.stft(x.T, size, center=False, normalized=True, return_complex=True).permute(2, 1, 0))


def record(name: str, inputs: str, reference: Callable[..., Tensor]) -> Record:
    """PyTorch refuses a transform of no rows, and which results an infinity spoils depends on the algorithm."""

    def in_any_type(*xs: Tensor) -> Tensor:
        return reference(*xs) if xs[0].itemsize > 2 else reference(*(x.float() for x in xs)).to(xs[0].dtype)

    return Record(name, FLOAT, inputs, in_any_type, empty="", skip="extremes")


RECORDS = [
    record("rfft", "aw", lambda x: real(rfft(x))),
    record("rfft_with", "ahb", lambda x: real(rfft(x, dim=1, norm="ortho"))),
    record("irfft", "akd", lambda z: irfft(as_complex(z))),
    record("irfft_with", "dka", lambda z: irfft(torch.complex(z[0], z[1]), 2 * z.shape[1] - 1, 0, "forward")),
    record("fft", "awd", lambda z: real(fft(as_complex(z)))),
    record("fft_with", "hbd", lambda z: real(fft(as_complex(z), dim=0, norm="forward"))),
    record("ifft", "akd", lambda z: real(ifft(as_complex(z)))),
    record("ifft_with", "adw", lambda z: real(ifft(as_complex(z.mT), norm="ortho")).mT),
    record("stft", "ah w", stft),
    record("stft/plain", "ha", plain_stft),
    record("istft", "ankd w:positive", lambda z, window: torch.istft(as_complex(z).mT, len(window), window=window)),
]
