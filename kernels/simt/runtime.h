// What a kernel built for simt asks of the program that runs it.
#pragma once

extern "C" {
// A fiber always gets the same answers, so the compiler may ask once.
__attribute__((const)) int simt_lane_id();
__attribute__((const)) int simt_block_id();
__attribute__((const)) int simt_block_count();

// This block's storage for the declaration that `key` stands for.
void* simt_shared(const void* key, unsigned long size);

void simt_barrier(const char* file, int line);
void simt_wave_sync(const char* file, int line);
unsigned long long simt_ballot(bool vote, const char* file, int line);
unsigned long long simt_shuffle(unsigned long long word, int lane);

// Both let any other lane of any block run.
void simt_before_atomic(const void* address, unsigned long size);
void simt_after_atomic();
}
