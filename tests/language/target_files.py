"""Each kind of file of a model that takes targets, and files of data with PyTorch's own loss on them."""

import json
import shutil

import takes_targets
import torch
import transformers
from torch.nn import functional


def write_target_files(out):
    torch.manual_seed(0)
    shutil.copy(takes_targets.__file__, out)
    gpt, pair = takes_targets.Gpt(), takes_targets.Pair()
    ids, labels = torch.randint(500, (2, 4, 20))
    torch.save(gpt.state_dict(), out / "gpt.pth")
    torch.save(gpt, out / "gpt_whole.pth")
    torch.jit.script(gpt).save(out / "gpt.script.pt")
    torch.export.save(torch.export.export(gpt, (ids,)), out / "gpt_generating.pt2")
    torch.save({"labels": labels, "idx": ids}, out / "gpt_data.pt")

    a, b, classes = torch.randn(4, 16), torch.randn(4, 8), torch.randint(5, (4,))
    torch.save(pair.state_dict(), out / "pair.pth")
    torch.jit.script(pair).save(out / "pair.script.pt")
    torch.export.save(torch.export.export(pair, (a, b)), out / "pair.pt2")
    torch.save({"b": b, "label": classes, "a": a}, out / "pair_data.pt")

    text = {"attention_mask": torch.ones_like(ids), "input_ids": ids, "labels": labels}
    torch.save(text, out / "text_data.pt")
    llama = transformers.AutoModelForCausalLM.from_pretrained(out / "with_weights")
    losses = {
        "gpt": gpt(ids, labels)[1].item(),
        "pair": functional.cross_entropy(pair(a, b), classes).item(),
        "text": llama(**text).loss.item(),
    }
    (out / "losses.json").write_text(json.dumps(losses))
