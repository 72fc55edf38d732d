"""One run of a trainer on two ranks, which writes down the batches that each rank's model gets.

python train.py TRAINER SOURCE OUT [CHECKPOINT]

Without a checkpoint it saves some into OUT, after the steps in SAVED.
"""

import json
import os
import sys
import zlib
from pathlib import Path

import torch

import pixlane as pxl
from pixlane.torch import DataLoader

EPOCHS = 3
SAVED = (7, 10)  # There are five steps in an epoch.
TRAINER, SOURCE, OUT, CHECKPOINT = [*sys.argv[1:], None][:4]


def make_loader():
    pipe = pxl.Pipeline([pxl.RandomCrop(4), pxl.ToTensor()], threads=1)  # Each rank draws a seed.
    sizes = json.loads(os.environ.get("SHARD_SIZES", "null"))
    return DataLoader(SOURCE, pipe, 4, shuffle=True, shuffle_buffer=10, shard_sizes=sizes)


def loss_of(model, batch, epoch):
    images, labels = batch
    shown = (images[:, 0, 0, 0] * 255).round().int().tolist()
    assert labels.tolist() == [number % 3 for number in shown]
    with open(f"{OUT}/{torch.distributed.get_rank()}.log", "a") as log:
        print(json.dumps([epoch, shown, zlib.crc32(images.numpy())]), file=log)
    return torch.nn.functional.cross_entropy(model(images.flatten(1)), labels)


def plain():
    torch.distributed.init_process_group("gloo")
    loader, steps = make_loader(), 0
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(48, 3))
    state = torch.load(CHECKPOINT) if CHECKPOINT else loader.state_dict()
    if CHECKPOINT:
        loader.load_state_dict(state)
    for epoch in range(state["epoch"], EPOCHS):
        loader.sampler.set_epoch(epoch)
        for batch in loader:
            loss_of(model, batch, epoch).backward()
            steps += 1
            if steps in SAVED and not CHECKPOINT and torch.distributed.get_rank() == 0:
                torch.save(loader.state_dict(), f"{OUT}/{steps}")
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


def with_accelerate():
    from accelerate import Accelerator

    loader, steps = make_loader(), 0
    accelerator = Accelerator(cpu=True)
    model, loader = accelerator.prepare(torch.nn.Linear(48, 3), loader)
    accelerator.register_for_checkpointing(loader)
    if CHECKPOINT:
        accelerator.load_state(CHECKPOINT)
    for epoch in range(loader.state_dict()["epoch"], EPOCHS):
        for batch in loader:
            accelerator.backward(loss_of(model, batch, epoch))
            steps += 1
            if steps in SAVED and not CHECKPOINT:
                accelerator.save_state(f"{OUT}/{steps}")
    accelerator.wait_for_everyone()
    accelerator.end_training()


def with_lightning():
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(48, 3)

        def training_step(self, batch):
            return loss_of(self.layer, batch, self.current_epoch)

        def validation_step(self, batch):
            self.log("mean", batch[0].mean(), sync_dist=True)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    saving = lightning.pytorch.callbacks.ModelCheckpoint
    options = {
        "dirpath": OUT,
        "filename": "{step}",
        "auto_insert_metric_name": False,
        "save_top_k": -1,
    }
    savers = [saving(every_n_train_steps=SAVED[0], **options), saving(every_n_epochs=2, **options)]
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        max_epochs=EPOCHS,
        callbacks=savers,
        logger=False,
        enable_progress_bar=False,
    )
    trainer.fit(
        Model(), make_loader(), make_loader(), ckpt_path=CHECKPOINT and f"{CHECKPOINT}.ckpt"
    )


if __name__ == "__main__":
    Path(OUT).mkdir(exist_ok=True)
    {"ddp": plain, "accelerate": with_accelerate, "lightning": with_lightning}[TRAINER]()
