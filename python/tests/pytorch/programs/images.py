import timm
import torch
from report import report
from timm.loss import LabelSmoothingCrossEntropy
from timm.optim import create_optimizer_v2
from timm.utils import ModelEmaV3

torch.manual_seed(0)
x = (torch.arange(4 * 3 * 64 * 64) ** 2 % 1013 / 500 - 1).view(4, 3, 64, 64)
labels, criterion = torch.tensor([3, 1, 4, 1]), LabelSmoothingCrossEntropy()
model = timm.create_model("resnet18.a1_in1k", pretrained=True).train()
loss = criterion(model(x), labels)
loss.backward()
close = [loss, model.fc.weight.grad.clone(), model.bn1.running_var.clone()]

model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=5, drop_path_rate=0.1)
optimizer = create_optimizer_v2(model, "adamw", lr=1e-3, weight_decay=0.05)
average = ModelEmaV3(model)
for _ in range(2):
    optimizer.zero_grad()
    criterion(model(x + 0.1 * torch.randn_like(x)), labels).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    average.update(model)
report(close, [*model.state_dict().values(), *average.state_dict().values()])
