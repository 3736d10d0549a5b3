"""Real pretrained models, against each library's own features."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gengap import InputError, analyze, embed

torch, timm, transformers = (pytest.importorskip(name) for name in ("torch", "timm", "transformers"))
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["A long and winding sentence about very little. " * 60, "Good.", "What a dreadful film.", "Köln"]


@pytest.fixture(scope="module")
def hub():
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(MINILM, "config.json")
    except Exception as error:
        pytest.skip(f"the hub cannot be reached: {error}")


def pictures(folder):
    return [Image.open(path).convert("RGB") for path in sorted(folder.glob("*/*"))]


def test_a_folder_of_images_to_a_report(hub, image_folder, run):
    result = run("analyze", image_folder, "--model", "timm:resnet18.a1_in1k", "--report", "r.html", "--json")
    printed = json.loads(result.stdout)
    assert printed["features"] == 512 and printed["classes"] == ["one", "two", "zero"]
    assert printed["measured"]["accuracy"] > 0.8 and "<svg" in Path("r.html").read_text()


def test_timm_features(hub, image_folder):
    model, some = timm.create_model("resnet18.a1_in1k", pretrained=True).eval(), pictures(image_folder)[:4]
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        expected = model.forward_head(
            model.forward_features(torch.stack([*map(transform, some)])), pre_logits=True
        )
    for inputs in some, np.array(some), np.array(some)[..., 0]:
        np.testing.assert_allclose(embed("timm:resnet18.a1_in1k", inputs), expected, atol=1e-5)


def test_a_timm_folder_whose_head_is_wider_than_num_features(tmp_path):
    model = timm.create_model("mobilenetv4_conv_small")
    timm.models._hub.save_for_hf(model, tmp_path, safe_serialization=True)
    assert model.num_features == 960
    assert embed(f"timm:{tmp_path}", np.zeros((2, 16, 16), np.uint8)).shape == (2, 1280)


def test_dinov2_features(hub, image_folder):
    name, some = "facebook/dinov2-small", pictures(image_folder)[:3]
    inputs = transformers.AutoImageProcessor.from_pretrained(name)(some, return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained(name)(**inputs).pooler_output.detach()
    np.testing.assert_allclose(embed(f"hf:{name}", some), expected, atol=1e-5)


def test_sentence_features_alone_and_in_a_batch(hub, tmp_path):
    reference = pytest.importorskip("sentence_transformers").SentenceTransformer(MINILM)
    expected = np.array([reference.encode(text) for text in TEXTS])
    reference.save(str(tmp_path))
    for model in f"hf:{MINILM}", f"hf:{tmp_path}", reference:
        np.testing.assert_allclose(embed(model, TEXTS), expected, atol=1e-5)
    inner = [embed(f"hf:{MINILM}", texts, layer="encoder.layer.2") for texts in (TEXTS, TEXTS[1:2])]
    np.testing.assert_allclose(inner[0][1], inner[1][0], atol=1e-5)


def reviews():
    things = ["film", "meal", "book", "hotel", "concert", "lecture", "trip", "play"]
    words = {"positive": ["wonderful", "superb", "lovely"], "negative": ["awful", "tedious", "dismal"]}
    rows = [
        (f"Well, the {thing} was {word}.", mood) for thing in things for mood in words for word in words[mood]
    ]
    return pd.DataFrame(rows, columns=["review", "mood"])


def test_a_csv_of_texts_to_a_forecast(hub, run):
    reviews().to_csv("reviews.csv", index=False)
    printed = json.loads(run("forecast", "reviews.csv", "--model", f"hf:{MINILM}", "--json").stdout)
    assert printed["features"] == 384 and printed["rows"] == 48 and printed["accuracy"][0] > 0.9


def test_a_classifier_keeps_its_head_and_its_label_names(hub):
    model = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    own = analyze(reviews()[:24], reviews()[24:], model).network.own
    assert own.outputs == "logits" and own.measured.accuracy == 1


def test_a_clip_folder_gives_its_image_features(tmp_path):
    tower = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    vision = tower | {"image_size": 16, "patch_size": 8}
    model = transformers.CLIPModel(
        transformers.CLIPConfig(text_config=tower, vision_config=vision, projection_dim=5)
    )
    processor = transformers.CLIPImageProcessor(
        size={"shortest_edge": 16}, crop_size={"height": 16, "width": 16}
    )
    for part in model, processor:
        part.save_pretrained(tmp_path)
    pictures = np.random.default_rng(0).integers(256, size=(3, 20, 24, 3), dtype=np.uint8)
    with torch.no_grad():
        pooled = model.eval().vision_model(**processor(list(pictures), return_tensors="pt")).pooler_output
        expected = model.visual_projection(pooled)
    np.testing.assert_allclose(embed(f"hf:{tmp_path}", pictures), expected, atol=1e-5)


SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
SHORT = ["Good.", "A far longer text about a film, which goes on.", "What a film."]


def saved(model, folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        MINILM, model_input_names=["input_ids", "attention_mask"]
    )
    for part in (model.eval(), tokenizer):
        part.save_pretrained(folder)
    return f"hf:{folder}", tokenizer


@pytest.mark.parametrize("kind", ["GPT2", "XLNet"])
def test_classifiers_that_read_their_last_token(hub, tmp_path, kind):
    sizes = {"n_embd": 16, "pad_token_id": 0} if kind == "GPT2" else {"d_model": 16, "d_inner": 16}
    config = getattr(transformers, f"{kind}Config")(n_layer=1, n_head=2, initializer_range=0.5, **sizes)
    model = getattr(transformers, f"{kind}ForSequenceClassification")(config)
    name, tokenizer = saved(model, tmp_path)
    head = model.score if kind == "GPT2" else model.logits_proj
    with torch.no_grad():
        own = torch.cat([model(**tokenizer(text, return_tensors="pt")).logits for text in SHORT])
        np.testing.assert_allclose(head(torch.tensor(embed(name, SHORT))), own, atol=1e-4)


def test_a_t5_encoder(hub, tmp_path):
    model = transformers.T5EncoderModel(transformers.T5Config(d_model=16, d_ff=16, num_layers=1, num_heads=2))
    name, tokenizer = saved(model, tmp_path)
    own = model(**tokenizer(SHORT[0], return_tensors="pt")).last_hidden_state.mean(1).detach()
    np.testing.assert_allclose(embed(name, SHORT)[:1], own, atol=1e-5)


def test_siglip_pads_to_its_full_length(hub, tmp_path):
    config = transformers.SiglipConfig(
        text_config=SMALL, vision_config=SMALL | {"image_size": 16, "patch_size": 8}
    )
    model = transformers.SiglipModel(config)
    name, tokenizer = saved(model, tmp_path)
    tokens = tokenizer(SHORT, padding="max_length", max_length=64, return_tensors="pt")
    np.testing.assert_allclose(
        embed(name, SHORT), model.text_model(**tokens).pooler_output.detach(), atol=1e-5
    )


def test_vit_mae_masks_nothing(tmp_path, rng):
    model = transformers.ViTMAEModel(transformers.ViTMAEConfig(image_size=16, patch_size=4, **SMALL)).eval()
    model.save_pretrained(tmp_path)
    pixels = rng.normal(size=(3, 3, 16, 16)).astype("f4")
    model.config.mask_ratio = 0.0
    own = model(torch.tensor(pixels)).last_hidden_state[:, 0].detach()
    np.testing.assert_allclose(embed(tmp_path, pixels), own, atol=1e-5)


def test_prompts_and_a_truncated_width(hub, tmp_path):
    library = pytest.importorskip("sentence_transformers")
    own = library.SentenceTransformer(
        MINILM, prompts={"q": "query: "}, default_prompt_name="q", truncate_dim=32
    )
    own.save(str(tmp_path))
    np.testing.assert_allclose(embed(own, SHORT), own.encode(SHORT), atol=1e-5)
    again = library.SentenceTransformer(str(tmp_path))
    np.testing.assert_allclose(embed(f"hf:{tmp_path}", SHORT), again.encode(SHORT), atol=1e-5)
    prompted = embed(f"hf:{tmp_path}", SHORT, prompt="passage: ")
    np.testing.assert_allclose(prompted, again.encode(SHORT, prompt="passage: "), atol=1e-5)


def test_weights_and_tokenizers_are_never_made_up(hub, tmp_path):
    from safetensors.torch import load_file, save_file

    name, _ = saved(transformers.BertModel(transformers.BertConfig(**SMALL)), tmp_path)
    expected = embed(name, SHORT)
    np.testing.assert_allclose(embed(name, ["."], prompt="Good"), expected[:1], atol=1e-5)
    path = tmp_path / "model.safetensors"
    weights = {key: value.clone() for key, value in load_file(path).items()}
    save_file({key: value for key, value in weights.items() if "query" not in key}, path)
    with pytest.raises(InputError, match="lacks 2 of its weights"):
        embed(name, SHORT)
    save_file({f"backbone.{key}": value for key, value in weights.items()}, path)
    np.testing.assert_allclose(embed(name, SHORT), expected, atol=1e-5)
    for file in [*tmp_path.glob("tokenizer*"), *tmp_path.glob("vocab*")]:
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        embed(name, SHORT)


def test_offline_an_uncached_file_is_not_an_absent_one(hub, tmp_path, monkeypatch):
    from huggingface_hub import constants

    from gengap.models.sentences import is_sentence_model

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="Offline"):
        is_sentence_model(MINILM)


def test_a_repositorys_own_code_needs_its_flag(hub, tmp_path):
    name, _ = saved(transformers.BertModel(transformers.BertConfig(**SMALL)), tmp_path)
    expected = embed(name, SHORT)
    (tmp_path / "own.py").write_text(
        "from transformers import BertConfig, BertModel\n"
        "class Config(BertConfig):\n    model_type = 'own'\n"
        "class Model(BertModel):\n    config_class = Config\n"
    )
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    for trust in (False, True):
        with pytest.raises(InputError, match="remote_code=True"):
            embed(name, SHORT, trust=trust)
    np.testing.assert_allclose(embed(name, SHORT, remote_code=True), expected, atol=1e-5)


def test_a_static_sentence_model_gives_its_own_embeddings(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models

    words = Tokenizer(models.WordLevel({"?": 0, "rain": 1, "sun": 2}, "?"))
    model = SentenceTransformer(modules=[StaticEmbedding(words, embedding_dim=3)], device="cpu")
    model.save(str(tmp_path), create_model_card=False)
    assert embed(f"hf:{tmp_path}", ["sun", "rain"]) == pytest.approx(model.encode(["sun", "rain"]))


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_a_timm_model_takes_images_at_the_input_shape(name, tmp_path):
    model = timm.create_model(name).eval()
    timm.models.save_for_hf(model, tmp_path, safe_serialization=True)
    images = np.random.default_rng(0).integers(256, size=(3, 64, 32, 3), dtype=np.uint8)
    config = timm.data.resolve_model_data_config(model)
    pixels = torch.tensor((images / 255 - config["mean"]) / config["std"]).permute(0, 3, 1, 2).float()
    if hasattr(model, "set_input_size"):
        model.set_input_size((64, 32))
    with torch.no_grad():
        expected = model.forward_head(model.forward_features(pixels), pre_logits=True)
    np.testing.assert_allclose(
        embed(f"timm:{tmp_path}", images, input_shape=(3, 64, 32)), expected, atol=1e-4
    )
