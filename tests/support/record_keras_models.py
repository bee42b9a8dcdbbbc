"""Record what Keras makes of whole models, and of its own layers' configurations.

python -m tests.support.record_keras_models
"""

import json
import re
from pathlib import Path

PATH = Path(__file__).parent.parent / "recordings" / "keras-models.json"
IMPORTS = "import numpy as np, keras\nfrom keras import layers\nfrom keras.layers import *\n"
U_NET = """
def block(x, n):
    for _ in range(2):
        x = Activation("relu")(BatchNormalization()(Conv2D(n, (3, 3), padding="same")(x)))
    return x

inputs = Input((SIDE, SIDE, 1))
x, skips = inputs, []
for n in (4, 8):
    skips.append(x := block(x, n))
    x = MaxPooling2D(pool_size=(2, 2))(x)
x = Conv2DTranspose(8, 2, strides=2, padding="same")(block(x, 16))
x = concatenate([x, skips.pop()], axis=3)
x = layers.Concatenate()([UpSampling2D()(x), skips.pop()])
model = keras.Model(inputs=inputs, outputs=Conv2D(2, 1, name="mask")(x))
"""
RESIDUAL = """
inputs = keras.Input(shape=(SIDE, SIDE, 3), batch_size=4)
x = keras.Sequential([layers.Rescaling(1 / 255), layers.RandomFlip()])(inputs)
y = layers.SeparableConv2D(8, 3, strides=2, padding="same")(x)
x = layers.add([y, layers.Conv2D(y.shape[-1], 1)(layers.AveragePooling2D(2)(x))])
gate = layers.Reshape((1, 1, -1))(layers.Dense(8)(layers.GlobalAveragePooling2D()(x)))
x = layers.Multiply()([x, gate]) + x
model = keras.Model(inputs, layers.Dense(5)(layers.Flatten()(layers.Lambda(lambda t: t[:, 1:])(x))))
"""
SEQUENTIAL = """
model = keras.Sequential()
model.add(Conv2D(6, kernel_size=5, activation=LeakyReLU(0.1), input_shape=(SIDE, SIDE, 1)))
model.add(MaxPool2D())
model.add(ZeroPadding2D(((0, 1), (0, 1))))
model.add(Permute((3, 1, 2)))
model.add(Reshape((6, 81)))
model.add(Bidirectional(LSTM(4, return_sequences=True)))
model.add(TimeDistributed(Dense(3)))
model.add(GRU(5))
model.add(RepeatVector(2))
model.compile(optimizer="adam", loss="mse")
"""
SUBCLASS = """
class Mixer(keras.layers.Layer):
    def __init__(self, heads=2, **kwargs):
        super().__init__(**kwargs)
        self.attend = layers.MultiHeadAttention(heads, key_dim=3)

    def build(self, shape):
        self.back = layers.Dense(shape[-1] * 2)

    def call(self, x):
        return keras.ops.transpose(self.back(x + self.attend(x, x)), (0, 2, 1))

model = keras.Sequential([
    keras.Input((SIDE,)), layers.Embedding(50, 4), layers.Conv1D(6, 3, padding="causal"), Mixer(),
    layers.MaxPooling1D(5), layers.Dropout(0.5),
])
"""
# Each is what a functional model does to x, which is (2, 6, 6, 4).
CALLS = """
keras.ops.concatenate([x, x]) | keras.ops.concatenate([x, x], -1) | concatenate([x, x])
GroupNormalization()(x) | GroupNormalization(2)(x) | (d := Dense(3))(d(x))
(c := Conv2D(3, 1))(c(x)) | Dense(2, unit=1)(x)
(n := BatchNormalization())(n(x)[..., :2]) | (c := Conv2D(4, 3))(c(x)) | Subtract()([x, x, x])
Subtract()([x, x]) | CenterCrop(2, 3, "channels_first")(x) | CenterCrop(2, 3)(x)
Conv2D(2, 3, autocast=False, lora_rank=2)(x) | Dense(2, autocast=False, lora_rank=2)(x)
keras.ops.sqrt(keras.ops.exp(x)) | keras.ops.matmul(x, keras.ops.transpose(x, (0, 1, 3, 2)))
keras.ops.matmul(x, x) | keras.ops.stack([x, x], 1) | keras.ops.mean(x, (1, 2), keepdims=True)
keras.ops.squeeze(x, 1) | keras.ops.expand_dims(x, -1) | keras.ops.reshape(x, (-1, 36, 4))
Permute((0, 1, 2))(x) | Add()([x, x[:, :1]]) | Add()([x, x[:, :2]]) | Add()(x) | LSTM(3)(x)
SpatialDropout1D(0.1)(x) | Resizing(3, 5)(x) | Softmax(1)(x) | x * 2 + x | Dropout()(x)
LSTM(3, return_state=True)(x[:, 0])[2] | LayerNormalization(epsilon=1e-6)(x) | Reshape((5, -1))(x)
Multiply()([x, GlobalAveragePooling2D()(x)]) | Add()([Dense(3)(Flatten()(x)), x])
x + Embedding(6, 4)(keras.ops.arange(0, 6)) | Dense(2, name="a")(Dense(2, name="a")(x))
"""
# A script is one of these models, followed by one of the uses.
BUILT = """
model = keras.Sequential([Input((6, 6, 1)), Conv2D(2, 3), Flatten(), Dense(3)])
model = keras.Sequential([Conv2D(2, 3, input_shape=(6, 6, 1)), GlobalAveragePooling2D()])
model = keras.Sequential([Flatten(), Dense(3)]); model.build((None, 6, 6, 1))
model = keras.Model(x := Input((6, 6, 1)), Dense(3)(Flatten()(Conv2D(2, 3)(x) * 2)))
model = keras.Model(x := Input((None, None, 1)), concatenate([x, Conv2D(2, 1)(x)])[:, 1:])
"""
USES = """
out = model(np.ones((4, 6, 6, 1))) | out = model(np.ones((4, 7, 6, 1)))
out = model.predict(np.ones((4, 6, 6))) | out = model.predict(np.ones((4, 6, 6, 1, 1)))
out = model(np.ones((4, 36))) | model.layers.pop(); out = model.predict([np.ones((4, 6, 6, 1))])
model = keras.Model(y := Input((6, 6, 1), batch_size=5), Dense(1)(model(y))); out = model.output
model = keras.Model(y := Input((6, 8, 1), batch_size=5), Dense(1)(model(y))); out = model.output
model.compile(loss="mse"); model.fit(np.ones((4, 5, 5, 2)), np.ones((4, 3)), verbose=0)
"""
LAYERS = {
    "Conv2D(4, (3, 5), 2, 'same', activation='relu')": (1, 9, 9, 3),
    "Conv1D(4, 3, dilation_rate=2, padding='causal', use_bias=False)": (1, 9, 3),
    "Conv2DTranspose(4, 3, 2, name='up', activation=LeakyReLU(0.1))": (1, 5, 5, 3),
    "DepthwiseConv2D(3, depth_multiplier=2)": (1, 9, 9, 3),
    "SeparableConv2D(4, 3, data_format='channels_first')": (1, 3, 9, 9),
    "MaxPooling2D(3, 2, dtype='float64')": (1, 9, 9, 3),
    "AveragePooling3D(2, padding='same')": (1, 5, 5, 5, 3),
    "ZeroPadding1D((1, 2))": (1, 9, 3),
    "Cropping2D(((1, 0), (2, 1)))": (1, 9, 9, 3),
    "UpSampling2D((2, 3))": (1, 4, 4, 3),
}


def _model(text):
    try:
        exec(text, scope := {})
        model = scope["model"]
        shape = [size or 1 for size in model.outputs[0].shape]
    except ValueError as error:
        return {"text": text, "message": str(error)}
    is_plain = type(model).__name__ == "Sequential" and "class " not in text
    return {"text": text, "output_shape": shape} | ({"json": model.to_json()} if is_plain else {})


def _script(text):
    try:
        exec(text, scope := {})
    except Exception as error:
        return {"text": text, "raises": type(error).__name__}
    return {"text": text, "output_shape": list(scope["out"].shape)}


def _each(table):
    return re.split(r" \| |\n", table.strip())


def _layer(call, shape):
    exec(f"{IMPORTS}layer = {call}", scope := {})
    layer = scope["layer"]
    return {
        "class_name": type(layer).__name__,
        "printed": repr(layer.get_config()),
        "shape": shape,
        "output_shape": layer.compute_output_shape(shape),
    }


if __name__ == "__main__":
    plain = "model = keras.Sequential([Input((SIDE, 8, 3)), Conv2D(4, 3), Flatten(), Dense(2)])"
    texts = (IMPORTS + each for each in (U_NET, RESIDUAL, SEQUENTIAL, SUBCLASS, plain))
    models = [_model(text.replace("SIDE", side)) for text in texts for side in ("20", "23")]
    found = {"models": models, "layers": [_layer(*each) for each in LAYERS.items()]}
    start = f"{IMPORTS}x = Input((6, 6, 4), batch_size=2)\n"
    end = "\nout = model(np.ones((2, 6, 6, 4)))"
    scripts = [f"{start}model = keras.Model(x, {call}){end}" for call in _each(CALLS)]
    scripts += [f"{IMPORTS}{model}\n{use}" for model in _each(BUILT) for use in _each(USES)]
    found["scripts"] = list(map(_script, scripts))
    PATH.write_text(json.dumps(found, indent=1) + "\n")
