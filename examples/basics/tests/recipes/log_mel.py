"""What PyTorch and transformers give for the recipe `log_mel`."""

import torch
from torch import Tensor
from transformers import WhisperFeatureExtractor
from transformers.audio_utils import mel_filter_bank


def whisper() -> dict[str, Tensor]:
    """The first clip is a tone that falls silent, so it reaches the floor. The second is faint noise."""
    time = torch.arange(1300) / 16000
    tone = (2 * torch.pi * 440 * time).sin() * (time < 0.04)
    audio = torch.stack([tone, torch.randn(1300, generator=torch.Generator().manual_seed(0)) / 1000])
    made = WhisperFeatureExtractor()(list(audio.numpy()), sampling_rate=16000, padding="longest", return_tensors="pt")
    return {"audio": audio, "features": made["input_features"]}


def small(clips: int, samples: int, size: int, hop: int, bands: int) -> dict[str, Tensor]:
    filters = torch.from_numpy(mel_filter_bank(size // 2 + 1, bands, 0, 2000, 4000, "slaney", "slaney")).float().T
    audio = torch.randn(clips, samples, generator=torch.Generator().manual_seed(0)).requires_grad_()
    spectra = torch.stft(audio, size, hop, window=torch.hann_window(size), return_complex=True)[..., :-1]
    level = (filters @ spectra.abs().square()).clamp(min=1e-10).log10()
    features = (level.maximum(level.amax((1, 2), keepdim=True) - 8) + 4) / 4
    (slope,) = torch.autograd.grad(features.square().sum(), audio)
    return {"filters": filters, "audio": audio, "features": features, "slope": slope}


def fixtures() -> dict[str, dict[str, Tensor]]:
    return {"log_mel-whisper": whisper(), "log_mel": small(3, 45, 20, 6, 5), "log_mel-equal": small(8, 32, 14, 4, 8)}
