"""Public models with the faults of public reports put back. Each takes the folder that its model was downloaded to."""

import types

import torch
import transformers


def loaded(kind, folder):
    model = kind.from_pretrained(folder, dtype=torch.float32).eval()
    model.config.use_cache = False
    return model


def as_shipped(folder):
    is_t5 = "t5" in transformers.AutoConfig.from_pretrained(folder).model_type
    return loaded(transformers.AutoModelForSeq2SeqLM if is_t5 else transformers.AutoModelForCausalLM, folder)


def replace_forward(model, kind, forward):
    for module in model.modules():
        if type(module).__name__ == kind:
            module.forward = types.MethodType(forward, module)
    return model


def rms_norm(folder):
    def forward(norm, x):
        return norm.weight * (x * (x.square().mean(-1, keepdim=True) + norm.variance_epsilon).rsqrt())

    return replace_forward(as_shipped(folder), "LlamaRMSNorm", forward)


def written_out_layer_norm(folder):
    def forward(norm, x):
        centred = x - x.mean(-1, keepdim=True)
        return centred / (centred.square().mean(-1, keepdim=True) + norm.eps).sqrt() * norm.weight + norm.bias

    return replace_forward(loaded(transformers.AutoModel, folder), "LayerNorm", forward)


def rounded_positions(folder):
    model = loaded(transformers.AutoModel, folder)
    exact = type(model.rotary_emb).forward
    return replace_forward(
        model, "LlamaRotaryEmbedding", lambda it, x, position_ids: exact(it, x, position_ids.to(x.dtype))
    )


class Gate(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.value, self.gate = torch.nn.Linear(128, 256, bias=False), torch.nn.Linear(128, 256, bias=False)

    def forward(self, x):
        left, right = (self.value(x) * self.gate(x)).chunk(2, -1)
        return left + right
