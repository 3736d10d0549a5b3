"""Certify a CNN that was trained on every labelled row of Fashion-MNIST, and check the bound.

    python benchmarks/disagreement.py [FOLDER] [--report page.html]

Of the 60,000 training images, the last 10,000 stand for unlabelled rows. The test set only checks the bound.
"""

import argparse
from functools import partial

import torch
from torch import nn

import gengap
from gengap.intake import Request, take_in

EPOCHS = 6


def train(x, y, seed):
    torch.manual_seed(seed)
    blocks = [
        nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU()
        )
        for inputs, outputs in ((1, 16), (16, 32))
    ]
    model = nn.Sequential(*blocks, nn.Flatten(), nn.Linear(1568, 64), nn.ReLU(), nn.Linear(64, 10))
    rows = torch.utils.data.TensorDataset(torch.tensor(x), torch.tensor(y).long())
    loader = torch.utils.data.DataLoader(rows, 128, shuffle=True)
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, EPOCHS * len(loader))
    for _ in range(EPOCHS):
        for inputs, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs), labels).backward()
            optimizer.step()
            schedule.step()
    return model.eval()


def images(data):
    return (data.inputs.matrix().reshape(-1, 1, 28, 28) / 255).astype("f4"), data.labels


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--report")
    args = parser.parse_args()
    rows = take_in(Request(train=args.folder, options={"split": "random"}))
    x, y = images(rows.train)
    test = images(rows.test)
    labelled = x[:50_000], y[:50_000]
    model = train(*labelled, seed=0)
    result = gengap.certify(model, labelled, None, unlabelled=x[50_000:], learner=partial(train, seed=1))
    print(result)
    print(f"Test error: {gengap.certify(model, None, test).bounds['held_out_error_rate'].measured:.1%}")
    if args.report:
        result.to_html(args.report)


if __name__ == "__main__":
    main()
