package admin

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

func logDir(path string, total, usable, logs int64) kmsg.DescribeLogDirsResponseDir {
	return kmsg.DescribeLogDirsResponseDir{Dir: path, TotalBytes: total, UsableBytes: usable, Topics: []kmsg.DescribeLogDirsResponseDirTopic{
		{Topic: "t", Partitions: []kmsg.DescribeLogDirsResponseDirTopicPartition{{Size: logs}}},
	}}
}

func TestDiskCapacityCountsEachVolumeOnce(t *testing.T) {
	type dirs = []kmsg.DescribeLogDirsResponseDir
	for name, test := range map[string]struct {
		dirs            dirs
		capacity, other float64
	}{
		"one disk":                 {dirs{logDir("/a", 100e9, 55e9, 40e9)}, 100e9, 5e9},
		"two disks":                {dirs{logDir("/a", 100e9, 60e9, 40e9), logDir("/b", 100e9, 70e9, 30e9)}, 200e9, 0},
		"two disks, equally full":  {dirs{logDir("/a", 100e9, 60e9, 40e9), logDir("/b", 100e9, 60e9, 40e9)}, 200e9, 0},
		"two new disks":            {dirs{logDir("/a", 100e9, 95e9, 0), logDir("/b", 100e9, 95e9, 0)}, 200e9, 10e9},
		"two dirs on one volume":   {dirs{logDir("/a", 100e9, 30e9, 40e9), logDir("/b", 100e9, 30e9, 30e9)}, 100e9, 0},
		"new dirs, used volume":    {dirs{logDir("/a", 100e9, 30e9, 0), logDir("/b", 100e9, 30e9, 0)}, 100e9, 70e9},
		"a failed disk":            {dirs{logDir("/a", 100e9, 60e9, 40e9), {Dir: "/b", ErrorCode: 56, TotalBytes: -1}}, 100e9, 0},
		"object storage as a dir":  {dirs{logDir("/a", 100e9, 60e9, 40e9), logDir("remote://bucket", 9e12, 0, 9e12)}, 100e9, 0},
		"a broker that cannot say": {dirs{logDir("/a", -1, -1, 40e9)}, 0, 0},
	} {
		var b model.Broker
		addDirs(&b, localDirs(test.dirs))
		if b.Capacity.DiskBytes != test.capacity || b.OtherDiskBytes != test.other {
			t.Errorf("%s: capacity %g, other %g; want %g, %g", name, b.Capacity.DiskBytes, b.OtherDiskBytes, test.capacity, test.other)
		}
	}
}

func TestTrailingMetadataIsNotAHigherReplicationFactor(t *testing.T) {
	type ids = []model.BrokerID
	key, long, start := model.PartitionKey{Topic: "t"}, ids{4, 1, 2, 3}, time.Unix(0, 0)
	var moves recentMoves
	moves.update(map[model.PartitionKey]listedMove{key: {holders: long, adding: ids{4}, removing: ids{3}}}, start)
	if _, moving := moves.of(key, ids{3, 1, 2}); !moving {
		t.Error("a listed move is missed while metadata shows the old replicas")
	}
	moves.update(map[model.PartitionKey]listedMove{}, start.Add(time.Minute))
	if _, moving := moves.of(key, long); !moving {
		t.Error("the long list of a move that has just ended is taken at face value")
	}
	if _, moving := moves.of(key, ids{4, 1, 2}); moving {
		t.Error("an ended move still counts after metadata has caught up")
	}
	moves.update(map[model.PartitionKey]listedMove{}, start.Add(2*time.Minute))
	if _, moving := moves.of(key, long); moving {
		t.Error("an ended move is never forgotten")
	}
}

func TestANewReplicaIsSizedByWhatItWillReach(t *testing.T) {
	for tiered, want := range map[bool][2]float64{false: {10, 0}, true: {40, 10}} {
		p := model.Partition{Replicas: []model.BrokerID{1, 2, 3}, State: &model.State{
			Leader: 1, ISR: []model.BrokerID{1, 2}, Copies: []model.Copy{{Broker: 1, Bytes: 10}, {Broker: 2, Bytes: 40}, {Broker: 3, Bytes: 90}},
		}}
		sizePartition(&model.Topic{Tiered: tiered}, &p)
		if got := [2]float64{p.LocalBytes, p.CopyBytes}; got != want {
			t.Errorf("tiered %v: local and copy bytes are %v, want %v", tiered, got, want)
		}
	}
}

func TestOnlyAStorageErrorIsAFailedDisk(t *testing.T) {
	last := lastDisks{}
	last.keep(1, []kmsg.DescribeLogDirsResponseDir{logDir("/a", 100e9, 60e9, 40e9), logDir("/b", 100e9, 60e9, 40e9)})
	var b model.Broker
	addDirs(&b, last.mend(1, []kmsg.DescribeLogDirsResponseDir{{Dir: "/a", ErrorCode: -1}, {Dir: "/b", ErrorCode: 56}}))
	if b.Dirs[0].Failed || !b.Dirs[1].Failed || b.Capacity.DiskBytes != 100e9 {
		t.Errorf("%+v", b)
	}
}
