// SPDX-License-Identifier: GPL-3.0-or-later
// A SoapySDR driver that poses as an RTL-SDR, and plays the scene that soapy_radio.py wrote.

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <complex>
#include <fstream>
#include <random>
#include <thread>

namespace {

using namespace SoapySDR;
using Sample = std::complex<float>;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr size_t packet = 8192;
constexpr double reference_gain = 30; // dB, at which the scene's levels hold
constexpr double overflow_loss = 0.02; // seconds

// A waveform at baseband, which is sent once in each period.
struct Emitter {
    double frequency, rate, period, start;
    std::vector<Sample> samples;
};

template <typename Item>
std::vector<Item> read_array(std::istream& file)
{
    std::vector<Item> items;
    uint64_t bytes = 0;
    file.read(reinterpret_cast<char*>(&bytes), sizeof bytes);
    items.resize(bytes / sizeof(Item));
    file.read(reinterpret_cast<char*>(items.data()), bytes);
    return items;
}

class Radio : public Device
{
public:
    explicit Radio(const char* path)
    {
        std::ifstream file(path, std::ios::binary);
        const auto faults = read_array<double>(file);
        lag = faults.at(0), overflow_every = faults.at(1), dc = faults.at(2);
        crystal_ppm = faults.at(3), speed = faults.at(4);
        passband = read_array<float>(file);
        noise = read_array<Sample>(file);
        for (std::vector<double> e; !(e = read_array<double>(file)).empty();)
            emitters.push_back({ e[0], e[1], e[2], e[3], read_array<Sample>(file) });
        air.resize(passband.size() - 1);
    }

    std::string getDriverKey() const override { return "RTLSDR"; }
    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX; }

    std::vector<std::string> listFrequencies(int, size_t) const override { return { "RF" }; }
    RangeList getFrequencyRange(int, size_t, const std::string&) const override { return { { 24e6, 1766e6 } }; }
    double getFrequency(int, size_t, const std::string&) const override { return asked; }
    void setFrequency(int, size_t, const std::string&, double hertz, const Kwargs&) override
    {
        settles_at = now ? now + lag : 0;
        asked = hertz;
    }
    bool hasFrequencyCorrection(int, size_t) const override { return true; }
    void setFrequencyCorrection(int, size_t, double ppm) override { correction_ppm = ppm; }

    RangeList getSampleRateRange(int, size_t) const override { return { { 225001, 300e3 }, { 900001, 3.2e6 } }; }
    double getSampleRate(int, size_t) const override { return rate; }
    void setSampleRate(int, size_t, double hertz) override { rate = hertz; }

    bool hasGainMode(int, size_t) const override { return true; }
    std::vector<std::string> listGains(int, size_t) const override { return { "TUNER" }; }
    Range getGainRange(int, size_t, const std::string&) const override { return { 0, 49.6 }; }
    double getGain(int, size_t, const std::string&) const override { return gain; }
    void setGain(int, size_t, const std::string&, double decibels) override { gain = decibels; }

    ArgInfoList getStreamArgsInfo(int, size_t) const override
    {
        ArgInfo length; // GRC's block passes this from GNU Radio 3.10.9
        length.key = "bufflen";
        return { length };
    }
    Stream* setupStream(int, const std::string&, const std::vector<size_t>&, const Kwargs&) override
    {
        return reinterpret_cast<Stream*>(this);
    }
    size_t getStreamMTU(Stream*) const override { return packet; }

    int readStream(Stream*, void* const* buffers, size_t count, int& flags, long long&, long) override
    {
        flags = 0;
        if (overflow_every && now - last_overflow >= overflow_every) {
            last_overflow = now = now + overflow_loss;
            return SOAPY_SDR_OVERFLOW;
        }
        count = std::min(count, packet);
        // The scene waits for a slow reader, so that a loaded machine hears what a quiet one does.
        due = std::max(due, Clock::now() - std::chrono::milliseconds(50)) +
              std::chrono::duration_cast<Clock::duration>(Seconds(count / rate / speed));
        std::this_thread::sleep_until(due);
        if (const double wanted = asked; now >= settles_at)
            tuned = wanted * (1 + (crystal_ppm - correction_ppm) * 1e-6);

        const auto hiss = noise.begin() + chance() % (noise.size() - packet);
        const float level = std::sqrt(rate); // the scene's noise is that of one hertz
        std::transform(hiss, hiss + count, std::back_inserter(air), [&](Sample z) { return level * z; });
        for (const auto& emitter : emitters)
            if (std::abs(emitter.frequency - tuned) < rate / 2)
                add(emitter, &air[passband.size() - 1], count);
        digitise(static_cast<float*>(buffers[0]), 2 * count);
        air.erase(air.begin(), air.begin() + count);
        now = now + count / rate;
        return count;
    }

private:
    void add(const Emitter& emitter, Sample* sum, size_t count) const
    {
        const double turn = 2 * M_PI * (emitter.frequency - tuned), stride = emitter.rate / rate;
        const double period = emitter.period * emitter.rate, last = emitter.samples.size() - 1;
        const auto step = std::polar(1.0, turn / rate);
        auto carrier = std::polar(1.0, turn * now);
        double place = std::fmod(now + emitter.period - emitter.start, emitter.period) * emitter.rate;
        for (size_t n = 0; n < count; n++, carrier *= step, place += stride) {
            if (place >= period)
                place -= period;
            if (place < last) {
                const Sample* near = &emitter.samples[size_t(place)];
                sum[n] += (near[0] + (near[1] - near[0]) * float(place - size_t(place))) * Sample(carrier);
            }
        }
    }

    // I and Q alike pass the filter, the amplifier and an 8-bit converter.
    void digitise(float* parts, size_t count) const
    {
        std::fill_n(parts, count, 0);
        for (size_t tap = 0; tap < passband.size(); tap++) {
            const float *delayed = reinterpret_cast<const float*>(&air[tap]), weight = passband[tap];
            for (size_t n = 0; n < count; n++)
                parts[n] += weight * delayed[n];
        }
        const float scale = std::pow(10, (gain - reference_gain) / 20), offset = dc;
        for (size_t n = 0; n < count; n++)
            parts[n] = (int(std::clamp(128 * (scale * parts[n] + offset + 1), 0.f, 255.f)) - 127.5f) / 128;
    }

    double lag, overflow_every, dc, crystal_ppm, speed, tuned = 0, last_overflow = 0;
    std::atomic<double> asked{ 100e6 }, rate{ 2.048e6 }, gain{ reference_gain }, correction_ppm{ 0 };
    std::atomic<double> now{ 0 }, settles_at{ 0 }; // seconds of the scene
    std::vector<float> passband;
    std::vector<Sample> noise, air;
    std::vector<Emitter> emitters;
    std::minstd_rand chance;
    Clock::time_point due;
};

const char* scene() { return std::getenv("ABRNET_TEST_SCENE"); }

const Registry registry(
    "rtlsdr",
    [](const Kwargs&) { return scene() ? KwargsList{ { { "label", "Test radio" } } } : KwargsList{}; },
    [](const Kwargs&) -> Device* {
        if (!scene())
            throw std::runtime_error("No RTL-SDR devices found!");
        return new Radio(scene());
    },
    SOAPY_SDR_ABI_VERSION);

} // namespace
