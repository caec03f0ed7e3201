"""Turns a pretrained image classifier into a C library that says which pixels decide its answer.

    python examples/saliency.py [MODEL]        # A name on Hugging Face, or a folder. Writes libclassifier.so.
    gcc examples/saliency.c -I. -L. -lclassifier -Wl,-rpath,. -lm -o saliency
    ./saliency <photo.ppm >saliency.pgm        # 224 by 224 pixels

It needs the transformers package. The C program needs neither Python nor PyTorch.
"""

import sys

import torch
import transformers

import tangram

# Those of ImageNet, for red, green and blue.
MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class TopClass(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__()
        self.net = transformers.AutoModelForImageClassification.from_pretrained(name)

    def forward(self, image: torch.Tensor) -> dict[str, torch.Tensor]:
        logits = self.net(((image - MEAN) / DEVIATION).permute(2, 0, 1)[None]).logits[0]
        score, label = logits.max(0)
        return {"score": score, "label": label}


if __name__ == "__main__":
    model = TopClass(sys.argv[1] if len(sys.argv) > 1 else "microsoft/resnet-50").eval()
    graph = tangram.from_torch(model, torch.zeros(224, 224, 3))
    tangram.save_library("libclassifier.so", {"explain": graph.diff("value_and_grad", "image")})
