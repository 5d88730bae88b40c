"""The `train_gpt` example's step under PyTorch's DistributedDataParallel on gloo. `mpirun` starts each process."""

import os
import statistics
import sys
import time

import torch
from gpu.models import TEXT_LENGTH, Gpt
from torch import distributed, nn

WARM_UP, VOCABULARY = 3, 45


def main() -> None:
    meeting, steps, *given = sys.argv[1:]
    sizes = {name: int(value) for name, value in (setting.split("=") for setting in given)}
    rank, size = int(os.environ["OMPI_COMM_WORLD_RANK"]), int(os.environ["OMPI_COMM_WORLD_SIZE"])
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", init_method=f"file://{meeting}", rank=rank, world_size=size)
    model = Gpt(sizes["context"], sizes["width"], sizes["heads"], sizes["layers"], VOCABULARY)
    loss_of = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True) if size > 1 else model
    sequences = torch.randint(VOCABULARY, [TEXT_LENGTH]).unfold(0, sizes["context"] + 1, 1)
    optimizer, times = torch.optim.AdamW(model.parameters(), lr=1e-4, betas=(0.9, 0.99), fused=True), []
    for _ in range(WARM_UP + int(steps)):
        start = time.perf_counter()
        loss = loss_of(sequences[torch.randint(len(sequences), [sizes["batch"] // size])])
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        loss.item()
        times.append(time.perf_counter() - start)
    if rank == 0:
        print(f"seconds={statistics.median(times[WARM_UP:])}", flush=True)
    distributed.barrier()
    # A process sometimes aborts while gloo's threads and the interpreter shut down, so neither is asked to.
    os._exit(0)


if __name__ == "__main__":
    main()
