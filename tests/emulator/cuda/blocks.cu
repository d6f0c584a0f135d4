// CUB's block and warp primitives. Each kernel takes 128 threads and 512 words to a block.

#include <cub/cub.cuh>

const int THREADS = 128, ITEMS = 4, TILE = THREADS * ITEMS;

#define KERNEL(name) extern "C" __global__ void name(const unsigned *in, unsigned *out)

struct Items {
    unsigned of[ITEMS];

    __device__ Items(const unsigned *in) {
        using Load = cub::BlockLoad<unsigned, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
        __shared__ Load::TempStorage storage;
        Load(storage).Load(in + blockIdx.x * TILE, of);
    }

    __device__ void store(unsigned *out) {
        using Store = cub::BlockStore<unsigned, THREADS, ITEMS, cub::BLOCK_STORE_TRANSPOSE>;
        __shared__ Store::TempStorage storage;
        Store(storage).Store(out + blockIdx.x * TILE, of);
    }
};

KERNEL(sum) {
    using Reduce = cub::BlockReduce<unsigned, THREADS>;
    __shared__ Reduce::TempStorage storage;
    Items items(in);
    unsigned total = Reduce(storage).Sum(items.of);
    if (threadIdx.x == 0) out[blockIdx.x] = total;
}

KERNEL(scan) {
    using Scan = cub::BlockScan<unsigned, THREADS>;
    __shared__ Scan::TempStorage storage;
    Items items(in);
    Scan(storage).InclusiveSum(items.of, items.of);
    items.store(out);
}

KERNEL(radix_sort) {
    using Sort = cub::BlockRadixSort<unsigned, THREADS, ITEMS>;
    __shared__ Sort::TempStorage storage;
    Items items(in);
    Sort(storage).Sort(items.of);
    items.store(out);
}

KERNEL(merge_sort) {
    using Sort = cub::BlockMergeSort<unsigned, THREADS, ITEMS>;
    __shared__ Sort::TempStorage storage;
    Items items(in);
    Sort(storage).Sort(items.of, [](unsigned a, unsigned b) { return a < b; });
    items.store(out);
}

KERNEL(histogram) {
    using Histogram = cub::BlockHistogram<unsigned, THREADS, ITEMS, TILE>;
    __shared__ Histogram::TempStorage storage;
    Items items(in);
    for (unsigned &item : items.of) item %= TILE;
    Histogram(storage).Histogram(items.of, out + blockIdx.x * TILE);
}
