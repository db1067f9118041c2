// Runs one image of a kernel's PTX, as `ptx.py` decodes it, the way that a GPU would.
//
// A warp's 32 threads move in step. Where they branch apart, those at the earliest instruction run
// first, so they meet again. Several blocks are resident at once, and their warps take turns at
// random. Every access is checked for its bounds, its alignment and a race with another thread.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

using u32 = uint32_t;
using u64 = uint64_t;
using s64 = int64_t;

#include "opcodes.h"  // `enum Opcode`, written by `ptx.py`

constexpr int WARP = 32;
constexpr int RESIDENT_BLOCKS = 4;
constexpr int EXITED = INT32_MAX;
constexpr int NONE = INT32_MIN;
// The first registers hold %tid, %ntid, %ctaid and %nctaid, each as x, y and z.
constexpr int TID = 0, NTID = 3, CTAID = 6, NCTAID = 9;
enum Kind { UNSIGNED, SIGNED, FLOAT };
enum Space { GLOBAL, SHARED };
// A comparison lists the outcomes for which it holds.
enum Outcome { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

// An operand is a register or, if negative, the constant `~operand`.
struct Instruction {
    int opcode, kind, bits, result_kind, result_bits, mode, space, counted;
    int guard, guard_wanted, next, target, offset;
    int results[4], operands[5];
};

struct Kernel {
    const Instruction *code;
    const u64 *constants;
    s64 registers, shared_bytes;
};

struct Fault {
    std::string message;
};

// Who last touched a byte. Two accesses are ordered if one thread made both, or if a barrier of
// their block lies between them.
struct Access {
    u32 thread = 0, block = 0, barriers = 0;  // threads count from 1
    bool races_with(const Access &later) const {
        if (!thread || (block == later.block && thread == later.thread)) return false;
        return block != later.block || barriers == later.barriers;
    }
};

struct History {
    Access write, read;
};

struct Region {
    u64 start, bytes;
    // calloc leaves untouched the pages of a large array that a kernel hardly uses.
    std::unique_ptr<History, decltype(&free)> history;
    Region(u64 start, u64 bytes)
        : start(start), bytes(bytes), history((History *)calloc(bytes, sizeof(History)), free) {}
    bool holds(u64 address, u64 size) const {
        return address >= start && address - start + size <= bytes;
    }
};

struct Warp {
    std::vector<u64> registers;  // by register, and then by lane
    int pcs[WARP];
    bool waiting = false;
    int barrier = 0;  // the instruction that it waits at
    int earliest() const { return *std::min_element(pcs, pcs + WARP); }
};

struct Block {
    u32 number = 0, barriers = 0;
    std::vector<Warp> warps;
    std::vector<uint8_t> shared;
    std::unique_ptr<Region> shared_region;
};

static float as_float(u64 bits) { return std::bit_cast<float>(u32(bits)); }
static u64 float_bits(float value) { return std::bit_cast<u32>(value); }

// The low bits of a value, with zeros or its sign above them.
static u64 extended(u64 value, int kind, int bits) {
    int spare = 64 - bits;
    return kind == SIGNED ? u64(s64(value << spare) >> spare) : value << spare >> spare;
}

template <class T>
static int outcome(T a, T b) {
    return a < b ? LESS : a == b ? EQUAL : a > b ? GREATER : UNORDERED;
}

static u64 truncated(float value, int kind, int bits) {
    double high = std::ldexp(1.0, kind == SIGNED ? bits - 1 : bits);
    double low = kind == SIGNED ? -high : 0;
    return std::isnan(value) ? 0 : u64(s64(std::clamp<double>(value, low, high - 1)));
}

static u64 permuted(u64 low, u64 high, u64 selectors) {
    u64 bytes = high << 32 | low, result = 0;
    for (int k = 0; k < 4; k++) {
        int selector = selectors >> 4 * k & 15;
        u64 byte = bytes >> 8 * (selector & 7) & 255;
        result |= (selector & 8 ? (byte >> 7) * 255 : byte) << 8 * k;
    }
    return result;
}

// One instruction, for the lanes of a warp that have reached it and pass its guard.
class Step {
  public:
    Step(const Kernel &kernel, std::vector<Region> &regions, Block &block, int warp, int pc, u32 lanes)
        : kernel(kernel), regions(regions), block(block), warp(warp), in(kernel.code[pc]),
          registers(block.warps[warp].registers.data()), lanes(lanes) {}

    void run(void **params) {
        switch (in.opcode) {
        case LD_PARAM: return compute([&](int) { return *(u64 *)params[in.mode] >> 8 * in.offset; });
        case LD: return each_lane([&](int lane) { load(lane); });
        case ST: return each_lane([&](int lane) { store(lane); });
        case ATOM: return each_lane([&](int lane) { update(lane); });
        case VOTE: return vote();
        case SHFL: return shuffle_up();
        case CVT: return convert();
        case SELP: return compute([&](int l) { return raw(2, l) & 1 ? raw(0, l) : raw(1, l); });
        case MOV: return compute([&](int l) { return raw(0, l); });
        default: return in.kind == FLOAT ? float_arithmetic() : integer_arithmetic();
        }
    }

  private:
    const Kernel &kernel;
    std::vector<Region> &regions;
    Block &block;
    int warp;
    const Instruction &in;
    u64 *registers;
    u32 lanes;

    u64 raw(int k, int lane) const {
        int operand = in.operands[k];
        return operand < 0 ? kernel.constants[~operand] : registers[operand * WARP + lane];
    }
    u64 integer(int k, int lane) const { return extended(raw(k, lane), in.kind, in.bits); }
    float real(int k, int lane) const { return as_float(raw(k, lane)); }
    void write(int k, int lane, u64 value) {
        registers[in.results[k] * WARP + lane] = extended(value, in.result_kind, in.result_bits);
    }

    template <class F>
    void each_lane(F work) {
        for (u32 left = lanes; left; left &= left - 1) work(std::countr_zero(left));
    }

    template <class F>
    void compute(F result) {
        each_lane([&](int lane) { write(0, lane, result(lane)); });
    }

    void float_arithmetic() {
        auto a = [&](int l) { return real(0, l); };
        auto b = [&](int l) { return real(1, l); };
        auto give = [&](auto result) { compute([&](int l) { return float_bits(result(l)); }); };
        switch (in.opcode) {
        case ADD: return give([&](int l) { return a(l) + b(l); });
        case SUB: return give([&](int l) { return a(l) - b(l); });
        case MUL: return give([&](int l) { return a(l) * b(l); });
        case DIV: return give([&](int l) { return a(l) / b(l); });
        case FMA: return give([&](int l) { return std::fma(a(l), b(l), real(2, l)); });
        case MIN: return give([&](int l) { return std::fmin(a(l), b(l)); });
        case MAX: return give([&](int l) { return std::fmax(a(l), b(l)); });
        case NEG: return give([&](int l) { return -a(l); });
        case ABS: return give([&](int l) { return std::fabs(a(l)); });
        case RCP: return give([&](int l) { return 1 / a(l); });
        case SQRT: return give([&](int l) { return std::sqrt(a(l)); });
        case SETP: return compute([&](int l) { return (outcome(a(l), b(l)) & in.mode) != 0; });
        default: throw Fault{"the executor lacks this instruction for floats"};
        }
    }

    void integer_arithmetic() {
        bool is_signed = in.kind == SIGNED;
        auto a = [&](int l) { return integer(0, l); };
        auto b = [&](int l) { return integer(1, l); };
        auto order = [&](int l) { return is_signed ? outcome<s64>(a(l), b(l)) : outcome(a(l), b(l)); };
        auto places = [&](int k, int l) { return std::min<u64>(u32(raw(k, l)), in.bits); };
        auto joined = [&](int l) { return b(l) << 32 | a(l); };
        switch (in.opcode) {
        case ADD: return compute([&](int l) { return a(l) + b(l); });
        case SUB: return compute([&](int l) { return a(l) - b(l); });
        case MUL: return compute([&](int l) { return a(l) * b(l); });
        case MAD: return compute([&](int l) { return a(l) * b(l) + raw(2, l); });
        case MUL_HI: return compute([&](int l) { return a(l) * b(l) >> in.bits; });
        case DIV: return compute([&](int l) { return b(l) ? u64(s64(a(l)) / s64(b(l))) : ~0ull; });
        case MIN: return compute([&](int l) { return order(l) == LESS ? a(l) : b(l); });
        case MAX: return compute([&](int l) { return order(l) == LESS ? b(l) : a(l); });
        case NEG: return compute([&](int l) { return -a(l); });
        case ABS: return compute([&](int l) { return s64(a(l)) < 0 ? -a(l) : a(l); });
        case AND: return compute([&](int l) { return a(l) & b(l); });
        case OR: return compute([&](int l) { return a(l) | b(l); });
        case XOR: return compute([&](int l) { return a(l) ^ b(l); });
        case NOT: return compute([&](int l) { return ~a(l); });
        case SHL: return compute([&](int l) { return u64(__int128(a(l)) << places(1, l)); });
        case SHR:
            return compute([&](int l) {
                return u64((is_signed ? __int128(s64(a(l))) : __int128(a(l))) >> places(1, l));
            });
        case SHF_L: return compute([&](int l) { return joined(l) << (raw(2, l) & 31) >> 32; });
        case SHF_R: return compute([&](int l) { return joined(l) >> (raw(2, l) & 31); });
        case POPC: return compute([&](int l) { return std::popcount(a(l)); });
        case PRMT: return compute([&](int l) { return permuted(a(l), b(l), raw(2, l)); });
        case BFE:
            return compute([&](int l) { return extended(a(l) >> places(1, l), in.kind, places(2, l)); });
        case BFI:
            return compute([&](int l) {
                u64 field = u64((__int128(1) << places(3, l)) - 1) << places(2, l);
                return (b(l) & ~field) | (a(l) << places(2, l) & field);
            });
        case SETP: return compute([&](int l) { return (order(l) & in.mode) != 0; });
        default: throw Fault{"the executor lacks this instruction for integers"};
        }
    }

    void convert() {
        compute([&](int l) {
            if (in.kind == FLOAT && in.result_kind == FLOAT)  // only with saturation
                return float_bits(std::fmin(std::fmax(real(0, l), 0.0f), 1.0f));
            if (in.kind == FLOAT) return truncated(real(0, l), in.result_kind, in.result_bits);
            if (in.result_kind != FLOAT) return integer(0, l);
            return float_bits(in.kind == SIGNED ? float(s64(integer(0, l))) : float(integer(0, l)));
        });
    }

    void require_lanes(int mask_operand) {
        if (u32(raw(mask_operand, 0)) != lanes) throw Fault{"a vote or shuffle lacks some lanes"};
    }

    void vote() {
        require_lanes(1);
        u32 ballot = 0;
        each_lane([&](int lane) { ballot |= u32(raw(0, lane) & 1) << lane; });
        compute([&](int) { return ballot; });
    }

    void shuffle_up() {
        require_lanes(3);
        u64 values[WARP];
        each_lane([&](int lane) { values[lane] = raw(0, lane); });
        each_lane([&](int lane) {
            int source = lane - int(raw(1, lane));
            write(0, lane, values[source < 0 ? lane : source]);
            if (in.results[1] != NONE) write(1, lane, source >= 0);
        });
    }

    struct Place {
        uint8_t *data;
        History *history;
    };

    Place locate(int lane, u64 size) {
        u64 address = raw(0, lane) + in.offset;
        if (in.space == SHARED) address = u32(address);
        if (address % size) throw Fault{"a misaligned access"};
        if (in.space == SHARED && block.shared_region->holds(address, size))
            return {&block.shared[address], block.shared_region->history.get() + address};
        for (Region &region : regions)
            if (in.space == GLOBAL && region.holds(address, size))
                return {(uint8_t *)address, region.history.get() + (address - region.start)};
        throw Fault{"an access out of bounds"};
    }

    Access now(int lane) const { return {u32(warp * WARP + lane + 1), block.number, block.barriers}; }

    void load(int lane) {
        int size = in.bits / 8, count = 4 - std::count(in.results, in.results + 4, NONE);
        auto [data, history] = locate(lane, size * count);
        for (int k = 0; k < size * count; k++) {
            if (history[k].write.races_with(now(lane))) throw Fault{"a race: read after write"};
            // Of several readers, keep one that a write by this thread would race with.
            if (!history[k].read.races_with(now(lane))) history[k].read = now(lane);
        }
        for (int k = 0; k < count; k++) {
            u64 value = 0;
            std::memcpy(&value, data + k * size, size);
            write(k, lane, value);
        }
    }

    // Threads may all write the same value to one place.
    void store(int lane) {
        int size = in.bits / 8, count = 4 - std::count(in.operands + 1, in.operands + 5, NONE);
        auto [data, history] = locate(lane, size * count);
        for (int k = 0; k < size * count; k++) {
            uint8_t byte = raw(1 + k / size, lane) >> 8 * (k % size);
            if (history[k].read.races_with(now(lane)) && byte != data[k])
                throw Fault{"a race: write after read"};
            if (history[k].write.races_with(now(lane)) && byte != data[k])
                throw Fault{"a race: two writes"};
            history[k].write = now(lane);
            data[k] = byte;
        }
    }

    // Atomics are how threads are meant to share, so they race with nothing.
    void update(int lane) {
        auto *place = (int32_t *)locate(lane, 4).data;
        int32_t old = *place, value = raw(1, lane);
        switch (in.mode) {
        case ADD: *place = u32(old) + u32(value); break;
        case AND: *place = old & value; break;
        case OR: *place = old | value; break;
        case MIN: *place = std::min(old, value); break;
        case MAX: *place = std::max(old, value); break;
        }
        if (in.results[0] != NONE) write(0, lane, old);
    }
};

class Launch {
  public:
    u64 instructions = 0;
    int pc = 0;

    Launch(const Kernel &kernel, const u32 *shape, u32 image, void **params, u64 seed)
        : kernel(kernel), blocks(shape), threads(shape + 3), image(image), params(params), random(seed) {}

    void run(std::vector<Region> &regions) {
        std::vector<u32> waiting(blocks[0] * blocks[1]);
        std::iota(waiting.begin(), waiting.end(), 0);
        std::shuffle(waiting.begin(), waiting.end(), random);
        std::vector<Block> resident(std::min<size_t>(RESIDENT_BLOCKS, waiting.size()));
        for (Block &block : resident) start(block, waiting);
        while (!resident.empty()) {
            auto block = resident.begin() + random() % resident.size();
            if (take_turn(*block, regions)) continue;
            if (waiting.empty()) resident.erase(block);
            else start(*block, waiting);
        }
    }

  private:
    const Kernel &kernel;
    const u32 *blocks, *threads;
    u32 image;
    void **params;
    std::mt19937_64 random;

    void start(Block &block, std::vector<u32> &waiting) {
        block.number = waiting.back();
        waiting.pop_back();
        block.shared.assign(kernel.shared_bytes, 0xCD);
        block.shared_region = std::make_unique<Region>(0, kernel.shared_bytes);
        u32 count = threads[0] * threads[1];
        block.warps.resize((count + WARP - 1) / WARP);
        for (u32 thread = 0; thread < block.warps.size() * WARP; thread++) {
            Warp &warp = block.warps[thread / WARP];
            warp.registers.resize(kernel.registers * WARP, 0x5A5A5A5A5A5A5A5A);
            warp.pcs[thread % WARP] = thread < count ? 0 : EXITED;
            auto set = [&](int first, u32 x, u32 y, u32 z) {
                for (u32 value : {x, y, z}) warp.registers[first++ * WARP + thread % WARP] = value;
            };
            set(TID, thread % threads[0], thread / threads[0], 0);
            set(NTID, threads[0], threads[1], 1);
            set(CTAID, block.number % blocks[0], block.number / blocks[0], image);
            set(NCTAID, blocks[0], blocks[1], blocks[2]);
        }
    }

    // Runs one warp for a while. False once the block has ended.
    bool take_turn(Block &block, std::vector<Region> &regions) {
        std::vector<int> ready;
        size_t at_barrier = 0;
        for (size_t k = 0; k < block.warps.size(); k++) {
            at_barrier += block.warps[k].waiting;
            if (!block.warps[k].waiting && block.warps[k].earliest() != EXITED) ready.push_back(k);
        }
        if (ready.empty() && at_barrier) release(block, at_barrier);
        if (ready.empty()) return at_barrier;
        int warp = ready[random() % ready.size()];
        for (int left = 1 << random() % 10; left > 0 && advance(block, warp, regions);) left--;
        return true;
    }

    void release(Block &block, size_t at_barrier) {
        pc = std::ranges::find(block.warps, true, &Warp::waiting)->barrier;
        for (Warp &warp : block.warps) {
            if (at_barrier != block.warps.size() || warp.barrier != pc)
                throw Fault{"a barrier that not every warp reaches"};
            warp.waiting = false;
        }
        block.barriers++;
        const Instruction &in = kernel.code[pc];
        if (in.opcode != BAR_OR) return;
        u64 any = 0;
        for (Warp &warp : block.warps)
            for (int lane = 0; lane < WARP; lane++) any |= warp.registers[in.operands[1] * WARP + lane];
        for (Warp &warp : block.warps) std::fill_n(&warp.registers[in.results[0] * WARP], WARP, any);
    }

    // Runs one instruction. False if the warp cannot go on.
    bool advance(Block &block, int number, std::vector<Region> &regions) {
        Warp &warp = block.warps[number];
        int earliest = warp.earliest();
        if (earliest == EXITED) return false;
        pc = earliest;
        const Instruction &in = kernel.code[pc];
        int taken = in.opcode == BRA ? in.target : in.opcode == RET ? EXITED : in.next;
        u32 lanes = 0;
        for (int lane = 0; lane < WARP; lane++) {
            if (warp.pcs[lane] != pc) continue;
            bool passes = in.guard == NONE || warp.registers[in.guard * WARP + lane] == u64(in.guard_wanted);
            warp.pcs[lane] = passes ? taken : in.next;
            lanes |= u32(passes) << lane;
        }
        instructions += in.counted;
        if (in.opcode == BAR || in.opcode == BAR_OR) {
            if (lanes != ~0u) throw Fault{"a barrier that not every lane reaches"};
            warp.waiting = true;
            warp.barrier = pc;
        } else if (in.opcode != BRA && in.opcode != RET) {
            Step(kernel, regions, block, number, pc, lanes).run(params);
        }
        return !warp.waiting;
    }
};

// `spans` has the start and the length of each array that the image may touch. Returns the number
// of warp instructions; or, for a fault, -1 minus its instruction's, with the cause in `message`.
extern "C" s64 execute(const Kernel *kernel, const u32 *shape, u32 image, void **params,
                       const u64 *spans, int span_count, u64 seed, char *message) {
    std::vector<Region> regions;
    for (int k = 0; k < span_count; k++) regions.emplace_back(spans[2 * k], spans[2 * k + 1]);
    Launch launch(*kernel, shape, image, params, seed);
    try {
        launch.run(regions);
    } catch (const Fault &fault) {
        std::strcpy(message, fault.message.c_str());
        return -1 - launch.pc;
    }
    return launch.instructions;
}
