#!/usr/bin/env python
"""Checks the loss and the gradients of four pretrained models against eager PyTorch, and times a training step."""

import argparse
import copy
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers
from timing import medians

type Model = tuple[torch.nn.Module, Callable[[Any], torch.Tensor]]

NO_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}


def bert() -> Model:
    name, tokens, labels = "sentence-transformers/all-MiniLM-L6-v2", torch.randint(30000, (8, 64)), torch.arange(8) % 2
    model = transformers.BertForSequenceClassification.from_pretrained(name, **NO_DROPOUT)
    mask = torch.arange(64) < torch.randint(32, 65, (8, 1))
    return model, lambda call: call(input_ids=tokens, attention_mask=mask.long(), labels=labels).loss


def gpt2() -> Model:
    model = transformers.GPT2LMHeadModel.from_pretrained(
        "distilbert/distilgpt2", attn_pdrop=0, embd_pdrop=0, resid_pdrop=0
    )
    tokens = torch.randint(50000, (4, 64))

    def loss(call: Any) -> torch.Tensor:
        logits = call(input_ids=tokens, use_cache=False).logits
        return torch.nn.functional.cross_entropy(logits[:, :-1].flatten(0, 1), tokens[:, 1:].flatten())

    return model, loss


def classifier(kind: Any, name: str, batch: int) -> Model:
    images, labels = torch.randn(batch, 3, 224, 224), torch.arange(batch)
    return kind.from_pretrained(name), lambda call: call(pixel_values=images.to(call.dtype), labels=labels).loss


MODELS: dict[str, Callable[[], Model]] = {
    "bert": bert,
    "gpt2": gpt2,
    "resnet": lambda: classifier(transformers.ResNetForImageClassification, "microsoft/resnet-50", 4),
    "vit": lambda: classifier(transformers.ViTForImageClassification, "google/vit-base-patch16-224", 2),
}


def gradient(model: torch.nn.Module, call: Any, loss: Callable[[Any], torch.Tensor]) -> tuple[float, torch.Tensor]:
    model.zero_grad()
    value = loss(call)
    value.backward()
    return value.item(), torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None])


def step(optimizer: torch.optim.Optimizer, call: Any, loss: Callable[[Any], torch.Tensor]) -> None:
    optimizer.zero_grad()
    loss(call).backward()
    optimizer.step()


def compare(name: str, backends: list[str], seconds: float) -> None:
    torch.manual_seed(0)
    torch.compiler.reset()
    model, loss = MODELS[name]()
    model.train()
    # With the whole graph, nothing is left to eager.
    calls = {"eager": model} | {who: torch.compile(model, backend=who, fullgraph=True) for who in backends}
    exact = copy.deepcopy(model).double()
    value, slopes = gradient(exact, exact, loss)
    del exact
    for who, call in calls.items():
        start = time.perf_counter()
        own, own_slopes = gradient(model, call, loss)
        errors = abs(own / value - 1), float((own_slopes - slopes).norm() / slopes.norm())
        took = time.perf_counter() - start
        print(f"{name} {who}: beside f64, the loss is {errors[0]:.1e} off, the gradient {errors[1]:.1e}; {took:.0f} s")
    if seconds > 0:
        optimizer = torch.optim.SGD(model.parameters(), 1e-6)
        times = medians({who: partial(step, optimizer, call, loss) for who, call in calls.items()}, seconds, 3)
        ratio = min(own for who, own in times.items() if who != "tangram") / times["tangram"]
        print(name, *(f"{who} {own * 1e3:.0f} ms" for who, own in times.items()), f"{ratio:.2f}x", sep="  ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="REGEX", help="only these models")
    parser.add_argument("--seconds", type=float, default=4, help="timing window for each contestant; 0 only checks")
    parser.add_argument("--no-inductor", action="store_true")
    options = parser.parse_args()
    for name in filter(re.compile(options.k).search, MODELS):
        compare(name, ["tangram"] if options.no_inductor else ["inductor", "tangram"], options.seconds)


if __name__ == "__main__":
    main()
