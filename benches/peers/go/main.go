// Command peers runs franz-go as a contender. It speaks the protocol described in src/worker.rs.
//
// Records go through kmsg, the thinnest layer of franz-go, and compression through kgo.
package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"log"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Positions in a batch.
const (
	lengthAt     = 8
	afterLength  = 12
	crcAt        = 17
	attributesAt = 21
	codecMask    = 7
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type job interface {
	pass()
	output() []byte
}

func main() {
	operation, input, parameter := os.Args[1], must(os.ReadFile(os.Args[2])), os.Args[3]
	var work job
	switch operation {
	case "decode":
		work = newDecoder(input, must(strconv.Atoi(parameter)))
	case "encode":
		work = newEncoder(input, parameter)
	default:
		log.Fatalf("no operation is called %s", operation)
	}
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		passes := must(strconv.Atoi(requests.Text()))
		start := time.Now()
		for range passes {
			work.pass()
		}
		check(binary.Write(os.Stdout, binary.BigEndian, time.Since(start)))
	}
	must(os.Stdout.Write(work.output()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// readBatch checks and reads the first batch of input, and returns what follows it.
func readBatch(batch *kmsg.RecordBatch, input []byte) []byte {
	end := afterLength + int(binary.BigEndian.Uint32(input[lengthAt:]))
	check(batch.UnsafeReadFrom(input[:end]))
	if crc32.Checksum(input[attributesAt:end], castagnoli) != uint32(batch.CRC) {
		log.Fatal("wrong CRC")
	}
	return input[end:]
}

// readRecord reads the first record of payload without copying, and returns what follows it.
func readRecord(record *kmsg.Record, payload []byte) []byte {
	length, used := kbin.Varint(payload)
	end := used + int(length)
	check(record.UnsafeReadFrom(payload[:end]))
	return payload[end:]
}

// reusedBuffer is a pool of one buffer for kgo's decompressor.
type reusedBuffer []byte

func (b reusedBuffer) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return b[:0] }
func (reusedBuffer) PutDecompressBytes([]byte)                                    {}

type decoder struct {
	decompressor kgo.Decompressor
	copies       [][]byte
	next         int
	sum          int64
}

func newDecoder(input []byte, count int) *decoder {
	copies := make([][]byte, count)
	for index := range copies {
		copies[index] = slices.Clone(input)
	}
	return &decoder{decompressor: kgo.DefaultDecompressor(make(reusedBuffer, 4<<20)), copies: copies}
}

func (d *decoder) pass() {
	var (
		batch  kmsg.RecordBatch
		record kmsg.Record
		sum    int64
	)
	for input := d.copies[d.next]; len(input) > 0; {
		input = readBatch(&batch, input)
		payload := batch.Records
		if codec := kgo.CompressionCodecType(batch.Attributes & codecMask); codec != kgo.CodecNone {
			payload = must(d.decompressor.Decompress(payload, codec))
		}
		for range batch.NumRecords {
			payload = readRecord(&record, payload)
			sum += batch.FirstOffset + int64(record.OffsetDelta) + batch.FirstTimestamp + record.TimestampDelta64
			sum += fieldSum(record.Key) + fieldSum(record.Value)
			for index := range record.Headers {
				sum += fieldSum(record.Headers[index].Key) + fieldSum(record.Headers[index].Value)
			}
		}
	}
	d.sum = sum
	d.next = (d.next + 1) % len(d.copies)
}

func fieldSum[T string | []byte](field T) int64 {
	if len(field) == 0 {
		return 0
	}
	return int64(len(field)) + int64(field[0])
}

func (d *decoder) output() []byte { return binary.BigEndian.AppendUint64(nil, uint64(d.sum)) }

type inputBatch struct {
	header  kmsg.RecordBatch
	records []kmsg.Record
}

type encoder struct {
	batches    []inputBatch
	compressor kgo.Compressor
	compressed bytes.Buffer
	buffer     []byte
}

func newEncoder(input []byte, codec string) *encoder {
	codecs := map[string]kgo.CompressionCodec{
		"none":   kgo.NoCompression(),
		"gzip":   kgo.GzipCompression(),
		"snappy": kgo.SnappyCompression(),
		"lz4":    kgo.Lz4Compression(),
		"zstd":   kgo.ZstdCompression(),
	}
	e := &encoder{compressor: must(kgo.DefaultCompressor(codecs[codec]))}
	for len(input) > 0 {
		var header kmsg.RecordBatch
		input = readBatch(&header, input)
		records := make([]kmsg.Record, header.NumRecords)
		for index := range records {
			header.Records = readRecord(&records[index], header.Records)
		}
		// The header is kept without its records, so that they can be appended after it with no copy.
		header.Length, header.Records = 0, nil
		e.batches = append(e.batches, inputBatch{header, records})
	}
	return e
}

func (e *encoder) pass() {
	buffer := e.buffer[:0]
	for index := range e.batches {
		batch, start := &e.batches[index], len(buffer)
		buffer = batch.header.AppendTo(buffer)
		payloadAt := len(buffer)
		for index := range batch.records {
			record := &batch.records[index]
			record.Length = bodyLength(record)
			buffer = record.AppendTo(buffer)
		}
		if e.compressor != nil {
			e.compressed.Reset()
			payload, codec := e.compressor.Compress(&e.compressed, buffer[payloadAt:])
			buffer = append(buffer[:payloadAt], payload...)
			binary.BigEndian.PutUint16(buffer[start+attributesAt:], uint16(codec))
		}
		written := buffer[start:]
		binary.BigEndian.PutUint32(written[lengthAt:], uint32(len(written)-afterLength))
		binary.BigEndian.PutUint32(written[crcAt:], crc32.Checksum(written[attributesAt:], castagnoli))
	}
	e.buffer = buffer
}

// bodyLength is a record's length field, which kmsg leaves to its caller. A null field's length
// takes one byte, as an empty one's does.
func bodyLength(record *kmsg.Record) int32 {
	field := func(length int) int { return kbin.VarintLen(int32(length)) + length }
	length := 1 + kbin.VarlongLen(record.TimestampDelta64) + kbin.VarintLen(record.OffsetDelta) +
		field(len(record.Key)) + field(len(record.Value)) + kbin.VarintLen(int32(len(record.Headers)))
	for index := range record.Headers {
		length += field(len(record.Headers[index].Key)) + field(len(record.Headers[index].Value))
	}
	return int32(length)
}

func (e *encoder) output() []byte { return e.buffer }
