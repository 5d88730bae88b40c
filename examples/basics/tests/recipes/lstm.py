"""The tagger of `src/recipes/lstm.rs`, on packed sequences. `make_fixtures.py` stores what it gives."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def tagger(lengths: list[int], steps: int, sizes: list[int]) -> dict[str, Tensor]:
    """The first logits and gradients, the losses of five steps, and the weights before and after those."""
    torch.manual_seed(0)
    vocabulary, word, hidden, tags, classes = sizes
    model = nn.ModuleDict(
        {
            "embedding": nn.Embedding(vocabulary, word),
            "lstm": nn.LSTM(word, hidden, 2, bidirectional=True, batch_first=True),
            "tags": nn.Linear(2 * hidden, tags),
            "class": nn.Linear(2 * hidden, classes),
        }
    )
    shape, counts = (len(lengths), steps), torch.tensor(lengths)
    out = {"words": torch.randint(vocabulary, shape), "tags": torch.randint(tags, shape), "lengths": counts}
    out["classes"] = torch.randint(classes, shape[:1])
    out |= {f"before.{name}": x.clone() for name, x in model.state_dict().items()}
    optimizer, losses = torch.optim.SGD(model.parameters(), 0.3, momentum=0.5), []
    for step in range(5):
        packed = pack_padded_sequence(model["embedding"](out["words"]), counts, batch_first=True, enforce_sorted=False)
        outputs, (last, _) = model["lstm"](packed)
        tag_logits = model["tags"](pad_packed_sequence(outputs, batch_first=True, total_length=steps)[0])
        class_logits = model["class"](torch.cat([last[-2], last[-1]], 1))
        real = torch.arange(steps) < counts[:, None]
        loss = nn.functional.cross_entropy(tag_logits[real], out["tags"][real])
        losses.append(loss + nn.functional.cross_entropy(class_logits, out["classes"]))
        optimizer.zero_grad()
        losses[-1].backward()
        if step == 0:
            out |= {"tag_logits": tag_logits, "class_logits": class_logits}
            out |= {f"grad.{name}": x.grad.clone() for name, x in model.named_parameters()}
        optimizer.step()
    return out | {"losses": torch.stack(losses)} | {f"after.{name}": x for name, x in model.state_dict().items()}


def taggers() -> dict[str, dict[str, Tensor]]:
    return {"lstm": tagger([3, 9, 1, 6, 3], 9, [11, 4, 3, 7, 8]), "lstm-equal": tagger([1, 2], 2, [2] * 5)}
