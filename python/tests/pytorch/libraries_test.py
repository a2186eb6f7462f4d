"""The operators of other libraries."""

import pytest
import samebits as sb
import torch

torchvision = pytest.importorskip("torchvision")


def test_detection_is_within_rounding(backend):
    torch.manual_seed(0)
    corners, scores = torch.rand(40, 2) * 8, torch.rand(40)
    boxes = torch.cat([corners, corners + 1 + torch.rand(40, 2) * 5], 1)
    x = torch.randn(2, 3, 16, 16, requires_grad=True)

    def run():
        kept = torchvision.ops.nms(boxes, scores, 0.3)
        y = torchvision.ops.roi_align(x, [boxes[kept], boxes[:2]], 3, 0.9, aligned=True)
        nothing = torchvision.ops.nms(boxes[:0], scores[:0], 0.3)
        return kept, nothing, y, torch.autograd.grad(y.square().sum(), x)

    with sb.torch.enabled(backend):
        ours = run()
    torch.testing.assert_close(ours, run(), rtol=1e-4, atol=1e-4)


def test_a_compiled_operator_that_we_lack_is_refused(enabled):
    with pytest.raises(sb.torch.unsupported, match="torchvision::roi_pool"):
        torchvision.ops.roi_pool(torch.ones(1, 1, 4, 4), [torch.ones(1, 4)], 2)


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_an_encoder_sees_the_latest_values(enabled):
    picture = (torch.rand(3, 200, 200) * 255).to(torch.uint8)
    assert torch.equal(torchvision.io.decode_png(torchvision.io.encode_png(picture)), picture)


@torch.library.custom_op("tests::doubled_exp", mutates_args=())
def doubled_exp(x: torch.Tensor) -> torch.Tensor:
    return x.exp() * 2


def test_an_operator_in_python_calls_ours(enabled):
    x = torch.randn(300)
    assert torch.equal(doubled_exp(x), x.exp() * 2)
