// PyTorch's operators behind the same three C functions as nvidia.cu.

#include <ATen/ops/_softmax.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/topk.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>

#include <functional>
#include <iostream>
#include <string>

namespace {

std::function<void()> work;
// A norm allocates its own result, which `finish` copies to the output.
at::Tensor output, result;

template <class Call> int code_of(Call call) {
    try {
        call();
        return 0;
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}

// `size` has the rows, the columns, the bytes of an element, and for top_k its k.
void choose(std::string name, const size_t *size, void **data) {
    int64_t rows = size[0], cols = size[1], width = name == "top_k" ? size[3] : cols;
    auto options = at::TensorOptions(at::Device(at::kCUDA, 0)).dtype(size[2] == 4 ? at::kFloat : at::kBFloat16);
    auto input = at::from_blob(data[0], {rows, cols}, options);
    output = at::from_blob(data[1], {rows, width}, options);
    if (name == "softmax") {
        work = [=] { at::_softmax_out(output, input, 1, false); };
    } else if (name == "top_k") {
        auto indices = at::from_blob(data[2], {rows, width}, options.dtype(at::kLong));
        work = [=]() mutable { at::topk_out(output, indices, input, width); };
    } else {
        auto weight = at::from_blob(data[2], {cols}, options), bias = at::from_blob(data[3], {cols}, options);
        work = [=] {
            result.reset();
            result = name == "layer_norm" ? at::layer_norm(input, {cols}, weight, bias, 1e-5)
                                          : at::rms_norm(input, {cols}, weight, 1e-5);
        };
    }
}

} // namespace

// PyTorch does not report its scratch memory.
extern "C" int prepare(const char *name, const size_t *size, void **data, cudaStream_t stream, size_t *) {
    return code_of([=] {
        c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromExternal(stream, 0));
        choose(name, size, data);
    });
}

extern "C" int run() { return code_of(work); }

extern "C" int finish() {
    return code_of([] {
        if (result.defined()) output.copy_(result);
        c10::cuda::getCurrentCUDAStream().synchronize();
        work = nullptr, result.reset(), output.reset();
        c10::cuda::CUDACachingAllocator::emptyCache();
    });
}
