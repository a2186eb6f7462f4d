import tempfile

import torch
from report import report
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments, set_seed

set_seed(0)
model = GPT2LMHeadModel(GPT2Config(vocab_size=96, n_positions=16, n_embd=32, n_layer=2, n_head=2))
rows = [{"input_ids": x, "labels": x} for x in torch.randint(96, (24, 1)) % 80 + torch.arange(16)]
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(
        folder, per_device_train_batch_size=4, gradient_accumulation_steps=2, num_train_epochs=2,
        learning_rate=1e-2, weight_decay=0.1, warmup_steps=1, save_steps=3, report_to=[],
        dataloader_num_workers=1, disable_tqdm=True,
    )  # fmt: skip
    trainer = Trainer(model, arguments, train_dataset=rows)
    before = trainer.evaluate(rows)["eval_loss"]
    trainer.train()
    assert trainer.evaluate(rows)["eval_loss"] < 0.9 * before

    resumed = GPT2LMHeadModel(model.config)
    Trainer(resumed, arguments, train_dataset=rows).train(f"{folder}/checkpoint-3")
    assert all(map(torch.equal, model.parameters(), resumed.parameters()))
report([], model.state_dict().values())
