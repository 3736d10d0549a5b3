"""Real pretrained models, against each library's own features."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gengap import analyze, embed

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
