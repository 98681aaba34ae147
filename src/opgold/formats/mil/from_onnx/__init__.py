"""Lowers ONNX to calls of coremltools' Builder. `graph` walks the model, and the other modules hold the operators.

It takes opsets from 7, at the shapes of the case's inputs. Those are float32, float16 or int32, and arithmetic is on
floats only. It converts these, and refuses anything else by name:

- Conv, ConvTranspose: up to 3 spatial dimensions, and no `output_shape` or SAME size beyond the full result.
- AveragePool, MaxPool and their Global forms: no `dilations`, no indices, and pads narrower than the kernel.
- Gemm, MatMul, and BatchNormalization for inference with constant statistics.
- Abs, Add, Ceil, Div, Erf, Exp, Floor, Log, Max, Mean, Min, Mul, Neg, Pow, Reciprocal, Sign, Sqrt, Sub, Sum.
- Acos, Asin, Atan, Atanh, Cos, Cosh, Sin, Sinh, Tan.
- Clip, Elu, Gelu, HardSigmoid, HardSwish, LeakyRelu, LogSoftmax, PRelu, Relu, Selu, Sigmoid, Softmax, Softplus,
  Softsign, Tanh.
- ArgMax, ArgMin, ReduceMax, ReduceMean, ReduceMin, ReduceSum. MIL does not say which index wins a tie.
- Cast to floats, Concat, Constant, Flatten, Identity, Pad (not negative, not `wrap`), Reshape to a constant shape,
  Squeeze, Transpose, Unsqueeze.
"""
