"""The paper's ways to fine-tune: which of the network's ten blocks learn."""

DOWN, UP = (tuple(f"{way}{depth}" for depth in range(1, 6)) for way in ("down", "up"))
SCHEMES = {
    "down2_up2": DOWN[:2] + UP[:2],
    "down1_up1": DOWN[:1] + UP[:1],
    "down": DOWN,
    "up": UP,
    "fine_all": DOWN + UP,
}
DEFAULT_SCHEME = "down2_up2"
