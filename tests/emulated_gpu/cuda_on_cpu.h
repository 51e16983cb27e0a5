// Enough of CUDA to run our kernels as C++. The threads of a block are coroutines that change
// over at each __syncthreads(). This proves the arithmetic and the indexing, but not the speed.
#include <cmath>
#include <cstddef>
#include <functional>
#include <ucontext.h>
#include <utility>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static
#define __popcll __builtin_popcountll

static struct { unsigned x; } threadIdx, blockIdx, gridDim;
static ucontext_t scheduler, contexts[1024];
static char stacks[1024][1 << 14];
static bool finished[1024];
static std::function<void()> body;

static void __syncthreads() { swapcontext(&contexts[threadIdx.x], &scheduler); }

static void sincospif(float x, float* sine, float* cosine)
{
    *sine = std::sin(M_PI * x), *cosine = std::cos(M_PI * x);
}

static void serve()
{
    for (;;) body(), finished[threadIdx.x] = true, __syncthreads();
}

// Returns false if some threads of a block reach a barrier that others miss.
template <typename... Parameters, std::size_t... I>
bool launch(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, void** arguments,
            std::index_sequence<I...>)
{
    body = [&] { kernel(*static_cast<Parameters*>(arguments[I])...); };
    for (static unsigned made = 0; made < threads; made++) {
        getcontext(&contexts[made]);
        contexts[made].uc_stack = {stacks[made], 0, sizeof stacks[made]};
        makecontext(&contexts[made], serve, 0);
    }
    gridDim.x = blocks;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        for (unsigned done = 0; !done;) {
            // Last thread first, so that a missing barrier shows.
            for (threadIdx.x = threads; threadIdx.x--; done += finished[threadIdx.x])
                finished[threadIdx.x] = false, swapcontext(&scheduler, &contexts[threadIdx.x]);
            if (done % threads) return false;
        }
    return true;
}

#define EXPORT(kernel, count)                                                               \
    extern "C" bool launch_##kernel(unsigned blocks, unsigned threads, void** arguments)   \
    {                                                                                       \
        return launch(kernel, blocks, threads, arguments, std::make_index_sequence<count>()); \
    }
