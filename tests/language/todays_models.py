"""Writes tiny hybrids, mixtures, vision-language and diffusion models, with what their own libraries say of them.

todays_models.py OUT_DIR
"""

import json
import subprocess
import sys
from pathlib import Path

import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

SMALL = {"vocab_size": 512, "hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
SMALL.update(num_attention_heads=4, num_key_value_heads=2, head_dim=16, max_position_embeddings=4096)
MAMBA = {"mamba_n_heads": 4, "mamba_d_head": 32, "mamba_d_state": 16, "mamba_chunk_size": 128}
# Settings beyond SMALL, by model_type.
TEXT_MODELS = {
    "nemotron_h": {"hybrid_override_pattern": "M*", "mamba_num_heads": 4, "mamba_head_dim": 32, "n_groups": 2},
    "bamba": {**MAMBA, "attn_layer_indices": [1]},
    "mamba2": {"num_heads": 8, "n_groups": 2, "state_size": 16},
    "qwen3_5_text": {"layer_types": ["linear_attention", "full_attention"], "linear_num_value_heads": 16},
    "deepseek_v32": {
        **{"num_key_value_heads": 4, "first_k_dense_replace": 2, "q_lora_rank": 32, "kv_lora_rank": 32},
        **{"qk_nope_head_dim": 16, "qk_rope_head_dim": 16, "v_head_dim": 16, "index_n_heads": 4, "index_topk": 64},
    },
    "llama4_text": {"intermediate_size_mlp": 128, "num_local_experts": 16, "num_experts_per_tok": 1},
    "gemma3n_text": {
        **{"intermediate_size": 16384, "num_kv_shared_layers": 0, "activation_sparsity_pattern": [0.95, 0.0]},
        **{"vocab_size_per_layer_input": 512, "hidden_size_per_layer_input": 8, "laurel_rank": 8},
    },
}
TOWER = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
TOWER.update(image_size=56, patch_size=14)
IMAGE_TOKEN = 500
QWEN_ROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 2, 4]}
QWEN_TOWER = {"depth": 2, "hidden_size": 32, "intermediate_size": 64, "num_heads": 4, "out_hidden_size": 64}


def vision_models():
    """The settings of each, how many tokens its image takes, and what its processor would return for that."""
    image = {"pixel_values": torch.randn(1, 3, 56, 56)}
    patches = {"pixel_values": torch.randn(32 * 32, 3 * 2 * 14 * 14), "image_grid_thw": torch.tensor([[1, 32, 32]])}
    return {
        "llava": ({"text_config": SMALL, "vision_config": TOWER}, 16, image),
        "gemma3": ({"text_config": SMALL, "vision_config": TOWER, "mm_tokens_per_image": 4}, 4, image),
        "qwen2_5_vl": (
            {
                "text_config": {**SMALL, "rope_parameters": QWEN_ROPE},
                "vision_config": {**QWEN_TOWER, "fullatt_block_indexes": [1]},
            },
            256,
            patches,
        ),
    }


def macs_of(model, **inputs):
    """Of the whole and of each layer. The counter knows only unfused attention."""
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH), torch.no_grad():
        model.eval()(**inputs)
    counts = counter.get_flop_counts().items()
    return {path.partition(".")[2]: sum(flops.values()) // 2 for path, flops in counts}


def params_of(model):
    return sum(each.numel() for each in model.parameters())


def saved(model, folder):
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(folder)
    return model.eval()


def text_model(kind, settings, folder):
    config = transformers.AutoConfig.for_model(kind, **{**SMALL, **settings})
    model = saved(transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16), folder)

    def cache_bytes(tokens):
        with torch.no_grad():
            output = model(torch.ones(1, tokens, dtype=torch.long), use_cache=True)
        cache = next(each for each in output.values() if isinstance(each, transformers.Cache))
        held = [each for each in tree_leaves([vars(it) for it in cache.layers]) if isinstance(each, torch.Tensor)]
        return sum(each.nbytes for each in held if each.is_floating_point())

    short, long = cache_bytes(16), cache_bytes(32)
    return {"params": params_of(model), "kv_bytes_per_token": (long - short) // 16, "state_bytes": 2 * short - long}


def vision_model(kind, settings, image_tokens, inputs, folder):
    config = transformers.AutoConfig.for_model(kind, **json.loads(json.dumps(settings)))
    config.image_token_id = IMAGE_TOKEN
    model = saved(transformers.AutoModelForImageTextToText.from_config(config), folder)
    ids = torch.tensor([[IMAGE_TOKEN] * image_tokens + [1] * 128])
    kinds = {"mm_token_type_ids": (ids == IMAGE_TOKEN).long()} if "image_grid_thw" in inputs else {}
    macs = macs_of(model, input_ids=ids, use_cache=False, **inputs, **kinds)
    tower = next(path for path in macs if path.endswith(("vision_tower", "visual", "vision_model")))
    return {"params": params_of(model), "macs": macs[""], "tower": tower, "tower_macs": macs[tower]}


def vit(folder):
    """save_pretrained writes the names that ViT's layers had in transformers 4."""
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**TOWER))
    model.save_pretrained(folder)
    return [path for path, module in model.named_modules() if isinstance(module, torch.nn.Linear)]


def pipeline(out):
    """diffusers is installed into that folder, since nothing else needs it."""
    if not (out / "packages/diffusers").exists():
        wanted = ["diffusers==0.44.*", "importlib_metadata", "zipp", "lazy-importer"]
        wanted += ["requests", "urllib3", "certifi", "charset-normalizer", "idna"]
        install = ["install", "--quiet", "--no-deps", "--target", out / "packages", *wanted]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    sys.path.append(str(out / "packages"))
    import diffusers

    unet = diffusers.UNet2DConditionModel(
        **{"sample_size": 32, "block_out_channels": (32, 64), "layers_per_block": 1, "cross_attention_dim": 64},
        attention_head_dim=4,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
    )
    vae = diffusers.AutoencoderKL(block_out_channels=(32,))
    unet.save_config(out / "pipeline/unet")
    vae.save_pretrained(out / "pipeline/vae")
    index = {"_class_name": "StableDiffusionPipeline", "safety_checker": [None, None]}
    index.update(unet=["diffusers", "UNet2DConditionModel"], vae=["diffusers", "AutoencoderKL"])
    (out / "pipeline/model_index.json").write_text(json.dumps(index))
    step = {"sample": torch.randn(1, 4, 32, 32), "timestep": 1, "encoder_hidden_states": torch.randn(1, 77, 64)}
    return {
        "unet": {"params": params_of(unet), "macs": macs_of(unet, **step)[""]},
        "vae": {"params": params_of(vae), "macs": macs_of(vae, sample=torch.randn(1, 3, 32, 32))[""]},
    }


def main():
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    figures = {kind: text_model(kind, settings, out / kind) for kind, settings in TEXT_MODELS.items()}
    figures.update({kind: vision_model(kind, *row, out / kind) for kind, row in vision_models().items()})
    llama4 = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained(out / "llama4_text"))
    figures["llama4_text"]["dense_macs"] = macs_of(llama4.float(), input_ids=torch.ones(1, 128, dtype=torch.long))[""]
    figures.update(vit={"linear_layers": vit(out / "vit")}, **pipeline(out))
    (out / "expected.json").write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
