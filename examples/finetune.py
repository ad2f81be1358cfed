"""Trains a small BERT on made-up sentences with transformers' Trainer, and leaks memory in every step.

docs/guides/leak.md finds the leak and fixes it. The script needs transformers and accelerate.
"""

import tempfile

import torch
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments


class WatchingTrainer(Trainer):
    """Notes the last activations of each step, to plot their largest value later."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.activations = []

    def compute_loss(self, model, inputs, return_outputs=False, **_):
        outputs = model(**inputs, output_hidden_states=True)
        self.activations.append(outputs.hidden_states[-1].detach())
        return (outputs.loss, outputs) if return_outputs else outputs.loss


torch.manual_seed(0)
sizes = {"hidden_size": 128, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 128}
model = BertForSequenceClassification(BertConfig(vocab_size=1000, **sizes))
sentences = [{"input_ids": torch.randint(500, (64,)) + 500 * (row % 2), "labels": row % 2} for row in range(320)]

with tempfile.TemporaryDirectory() as folder:
    quiet = {"save_strategy": "no", "disable_tqdm": True, "dataloader_pin_memory": False}
    arguments = TrainingArguments(folder, num_train_epochs=6, per_device_train_batch_size=32, **quiet)
    trainer = WatchingTrainer(model, arguments, train_dataset=sentences)
    trainer.train()
