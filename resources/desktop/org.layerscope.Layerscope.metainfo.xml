<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.layerscope.Layerscope</id>
  <name>Layerscope</name>
  <summary>See what each layer of a PyTorch model costs</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Layerscope opens PyTorch checkpoints, safetensors, TorchScript and exported programs, and shows the parameters,
      FLOPs, memory and time of every layer. It compares CPU and GPU runs, follows GPU memory over epochs, and forecasts
      whether training fits on a card.
    </p>
  </description>
  <launchable type="desktop-id">org.layerscope.Layerscope.desktop</launchable>
  <provides>
    <binary>layerscope</binary>
    <binary>layerscope-cli</binary>
    <mediatype>application/x-pytorch-model</mediatype>
    <mediatype>application/x-safetensors</mediatype>
    <mediatype>application/x-layerscope-run</mediatype>
  </provides>
  <releases>
    <release version="@PROJECT_VERSION@" date="@build_date@"/>
  </releases>
  <content_rating type="oars-1.1"/>
</component>
