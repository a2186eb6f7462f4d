"""A loop of training, as in a tutorial. It needs PyTorch alone."""

import torch
from report import report
from torch import nn


class Noisy(torch.utils.data.Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, i):
        return torch.linspace(0, i, 64).sin().view(1, 8, 8) + 0.1 * torch.randn(1, 8, 8), i % 4


if __name__ == "__main__":
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.GELU(), nn.MaxPool2d(2), nn.Dropout(0.1)
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(36, 4))
    nn.init.trunc_normal_(model[-1].weight, std=0.1)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-2)
    for x, y in torch.utils.data.DataLoader(Noisy(), 4, shuffle=True, num_workers=1):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
    samples = torch.multinomial(model(x).softmax(1), 9, replacement=True)
    report([torch.hann_window(400)], [samples, *model.state_dict().values()])
