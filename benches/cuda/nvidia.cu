// NVIDIA's libraries behind three C functions. Each case makes its plan and its working memory once.

#include <cub/cub.cuh>
#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>
#include <cusparse.h>

#include <functional>
#include <string>

namespace {

std::function<int()> work, clean_up;
void *scratch;
size_t scratch_bytes;
const size_t UNKNOWN = SIZE_MAX;
const float one = 1, zero = 0;

// CUB's calls give the size of their working memory when they are given none.
template <class Call> int with_cub(Call call) {
    if (int error = call(nullptr)) return error;
    work = [=] { return call(scratch); };
    return cudaMalloc(&scratch, scratch_bytes);
}

// Its matrices are by columns, so each call is about the transposed ones.
int blas(std::string name, const size_t *size, void **data, cudaStream_t stream) {
    static cublasHandle_t handle;
    static void *workspace;
    const size_t workspace_bytes = 32 << 20; // As its manual advises for an H100.
    if (int error = handle ? 0 : cublasCreate(&handle) | cudaMalloc(&workspace, workspace_bytes)) return error;
    void *a = data[0], *b = data[1], *c = data[2];
    if (name == "dot") {
        int len = size[0];
        work = [=] { return cublasSdot(handle, len, (float *)a, 1, (float *)b, 1, (float *)c); };
    } else if (name == "gemv") {
        int rows = size[0], cols = size[1];
        auto operation = size[2] ? CUBLAS_OP_N : CUBLAS_OP_T;
        work = [=] {
            return cublasSgemv(handle, operation, cols, rows, &one, (float *)a, cols, (float *)b, 1, &zero,
                               (float *)c, 1);
        };
    } else {
        long long m = size[0], n = size[1], k = size[2], batch = size[3];
        auto type = size[4] == 4 ? CUDA_R_32F : CUDA_R_16BF;
        work = [=, is_double = size[4] == 8] {
            const double alpha = 1, beta = 0;
            if (is_double)
                return cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &alpha, (double *)b, n, (double *)a, k,
                                   &beta, (double *)c, n);
            if (batch == 1)
                return cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, type, n, a, type, k, &zero,
                                    c, type, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
            return cublasGemmStridedBatchedEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, type, n, k * n, a,
                                              type, k, m * k, &zero, c, type, n, m * n, batch, CUBLAS_COMPUTE_32F,
                                              CUBLAS_GEMM_DEFAULT);
        };
    }
    scratch_bytes = UNKNOWN;
    auto mode = name == "dot" ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST;
    return cublasSetStream(handle, stream) || cublasSetWorkspace(handle, workspace, workspace_bytes) ||
           cublasSetPointerMode(handle, mode);
}

int fft(std::string name, const size_t *size, void **data, cudaStream_t stream) {
    cufftHandle plan;
    auto type = name == "rfft" ? CUFFT_R2C : name == "irfft" ? CUFFT_C2R : CUFFT_C2C;
    if (int error = name == "fft_2d" ? cufftPlan2d(&plan, size[0], size[1], type)
                                     : cufftPlan1d(&plan, size[0], type, size[1]))
        return error;
    auto input = (cufftComplex *)data[0], output = (cufftComplex *)data[1];
    work = [=] {
        if (type == CUFFT_C2R) return cufftExecC2R(plan, input, (float *)output);
        if (type == CUFFT_R2C) return cufftExecR2C(plan, (float *)input, output);
        return cufftExecC2C(plan, input, output, CUFFT_FORWARD);
    };
    clean_up = [=] { return cufftDestroy(plan); };
    // The timed calls may have overwritten the input, so the result comes from a last call on a copy.
    if (type == CUFFT_C2R)
        clean_up = [=, spectra = data[2], bytes = (size[0] / 2 + 1) * size[1] * sizeof(cufftComplex)] {
            return cudaMemcpyAsync(input, spectra, bytes, cudaMemcpyDeviceToDevice, stream) || work() ||
                   cudaDeviceSynchronize() || cufftDestroy(plan);
        };
    return cufftGetSize(plan, &scratch_bytes) | cufftSetStream(plan, stream);
}

int fill(float *output, size_t len, bool is_normal, cudaStream_t stream) {
    curandGenerator_t generator;
    if (int error = curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10)) return error;
    work = [=] {
        return is_normal ? curandGenerateNormal(generator, output, len, 0, 1)
                         : curandGenerateUniform(generator, output, len);
    };
    clean_up = [=] { return curandDestroyGenerator(generator); };
    scratch_bytes = UNKNOWN;
    return curandSetStream(generator, stream);
}

struct Linear {
    __device__ float operator()(float value) const { return 3 * value + 1; }
};

struct Plus {
    __host__ __device__ float operator()(float a, float b) const { return a + b; }
};

struct InLowerHalf {
    __device__ bool operator()(unsigned word) const { return word <= 0x7fffffff; }
};

int csr(const size_t *size, void **data, cudaStream_t stream) {
    static cusparseHandle_t handle;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t x, y;
    int error = handle ? 0 : cusparseCreate(&handle);
    error |= cusparseSetStream(handle, stream);
    error |= cusparseCreateCsr(&matrix, size[0], size[0], size[1], data[0], data[1], data[2],
                               CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
    error |= cusparseCreateDnVec(&x, size[0], data[3], CUDA_R_32F);
    error |= cusparseCreateDnVec(&y, size[0], data[4], CUDA_R_32F);
    auto call = [=](auto function, auto last) -> int {
        return function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y, CUDA_R_32F,
                        CUSPARSE_SPMV_ALG_DEFAULT, last);
    };
    if (error || (error = call(cusparseSpMV_bufferSize, &scratch_bytes))) return error;
    work = [=] { return call(cusparseSpMV, scratch); };
    clean_up = [=] { return cusparseDestroySpMat(matrix) | cusparseDestroyDnVec(x) | cusparseDestroyDnVec(y); };
    // Ours prepares its matrix beforehand too.
    return cudaMalloc(&scratch, scratch_bytes) || call(cusparseSpMV_preprocess, scratch);
}

int choose(std::string name, const size_t *size, void **data, cudaStream_t stream) {
    int len = size[0];
    void *in = data[0], *out = data[1];
    if (name == "sum")
        return with_cub([=](void *room) {
            return cub::DeviceReduce::Sum(room, scratch_bytes, (float *)in, (float *)out, len, stream);
        });
    if (name == "argmax")
        return with_cub([=](void *room) -> int {
            static unsigned index;
            return cub::DeviceReduce::ArgMax(room, scratch_bytes, (float *)in, (float *)out + 1, (unsigned *)out, len,
                                             stream) ||
                   cudaMemcpyAsync(&index, out, sizeof index, cudaMemcpyDeviceToHost, stream) ||
                   cudaStreamSynchronize(stream);
        });
    if (name == "map") {
        work = [=] { return cub::DeviceTransform::Transform((float *)in, (float *)out, len, Linear(), stream); };
        return 0;
    }
    if (name == "unique")
        return with_cub([=, count = (size_t *)data[2]](void *room) {
            return cub::DeviceSelect::Unique(room, scratch_bytes, (unsigned *)in, (unsigned *)out, count, len, stream);
        });
    if (name == "by_key")
        return with_cub([=, values = (float *)data[2], sums = (float *)data[3], count = (size_t *)data[4]](void *room) {
            return cub::DeviceReduce::ReduceByKey(room, scratch_bytes, (unsigned *)in, (unsigned *)out, values, sums,
                                                  count, Plus(), len, stream);
        });
    if (name == "sort_pairs")
        return with_cub([=, values = (unsigned *)data[2], sorted = (unsigned *)data[3]](void *room) {
            return cub::DeviceRadixSort::SortPairs(room, scratch_bytes, (unsigned *)in, (unsigned *)out, values,
                                                   sorted, len, 0, 32, stream);
        });
    if (name == "scan")
        return with_cub([=](void *room) {
            return cub::DeviceScan::InclusiveSum(room, scratch_bytes, (unsigned *)in, (unsigned *)out, len, stream);
        });
    if (name == "histogram")
        return with_cub([=](void *room) {
            return cub::DeviceHistogram::HistogramEven(room, scratch_bytes, (unsigned char *)in, (unsigned *)out,
                                                       257, 0, 256, len, stream);
        });
    if (name == "sort")
        return with_cub([=](void *room) {
            return cub::DeviceRadixSort::SortKeys(room, scratch_bytes, (unsigned *)in, (unsigned *)out, len, 0, 32,
                                                  stream);
        });
    if (name == "select")
        return with_cub([=, count = (size_t *)data[2]](void *room) {
            return cub::DeviceSelect::If(room, scratch_bytes, (unsigned *)in, (unsigned *)out, count, len,
                                         InLowerHalf(), stream);
        });
    if (name == "segmented_sum")
        return with_cub([=, offsets = (long long *)data[2]](void *room) {
            return cub::DeviceSegmentedReduce::Sum(room, scratch_bytes, (float *)in, (float *)out, len, offsets,
                                                   offsets + 1, stream);
        });
    if (name == "copy") {
        work = [=] { return cudaMemcpyAsync(out, in, len * sizeof(float), cudaMemcpyDeviceToDevice, stream); };
        return 0;
    }
    if (name == "dot" || name == "gemm" || name == "gemv") return blas(name, size, data, stream);
    if (name == "fill") return fill((float *)out, len, size[1], stream);
    if (name.find("fft") != name.npos) return fft(name, size, data, stream);
    return name == "csr" ? csr(size, data, stream) : -1;
}

} // namespace

// Each returns 0, or a library's code for an error.

extern "C" int prepare(const char *name, const size_t *size, void **data, cudaStream_t stream, size_t *bytes) {
    int error = choose(name, size, data, stream);
    *bytes = scratch_bytes;
    return error;
}

extern "C" int run() { return work(); }

extern "C" int finish() {
    int error = cudaDeviceSynchronize() | (clean_up ? clean_up() : 0) | cudaFree(scratch);
    scratch = nullptr, scratch_bytes = 0, clean_up = nullptr;
    return error;
}
