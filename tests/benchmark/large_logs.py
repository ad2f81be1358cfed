"""Writes training logs of any size, in which every line has a memory figure to read."""

WRITERS = {
    "MMEngine": (
        "",
        "12/25 10:00:00 - mmengine - INFO - Epoch(train) [{epoch}][{step}/9000]  lr: 1.0000e-02  eta: 1:02:03  "
        "time: 0.2310  data_time: 0.0040  memory: {mib}  loss: 0.6931\n",
    ),
    "Ultralytics": (
        "      Epoch    GPU_mem   box_loss   cls_loss   dfl_loss  Instances       Size\n",
        "\r\x1b[K    {epoch}/9999      4.{mib}G      1.234      2.345      1.111         42        640: 37% {step}",
    ),
    "CSV": ("step,loss,lr,accuracy,gpu_mem_mib\n", "{step},0.693147,0.001000,0.512300,{mib}\n"),
    "JSON Lines": ("", '{{"step": {step}, "loss": 0.693147, "lr": 0.001, "max_memory_allocated_mib": {mib}}}\n'),
}


def write_log(path, kind, size):
    header, line = WRITERS[kind]
    with path.open("w", newline="") as file:
        written, step = file.write(header), 0
        while written < size:
            steps = range(step, step := step + 9000)
            written += file.write("".join(line.format(epoch=s // 9000, step=s, mib=6000 + s % 977) for s in steps))
    return path
