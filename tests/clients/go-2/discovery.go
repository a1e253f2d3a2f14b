package main

import (
	"fmt"
	"sort"

	"github.com/nacos-group/nacos-sdk-go/v2/clients"
	"github.com/nacos-group/nacos-sdk-go/v2/model"
	"github.com/nacos-group/nacos-sdk-go/v2/vo"
)

const host = "127.0.0.1"

// discover runs a command for the naming client, which it starts on first use.
func (d *driver) discover(op, service, group string, port uint64) (_ any, err error) {
	if d.naming == nil {
		if d.naming, err = clients.NewNamingClient(d.settings); err != nil {
			return nil, err
		}
	}
	switch op {
	case "register":
		return d.naming.RegisterInstance(vo.RegisterInstanceParam{
			ServiceName: service, GroupName: group, Ip: host, Port: port,
			Weight: 1, Enable: true, Healthy: true, Ephemeral: true,
		})
	case "deregister":
		return d.naming.DeregisterInstance(vo.DeregisterInstanceParam{
			ServiceName: service, GroupName: group, Ip: host, Port: port, Ephemeral: true,
		})
	case "instances":
		instances, err := d.naming.SelectAllInstances(vo.SelectAllInstancesParam{
			ServiceName: service, GroupName: group,
		})
		return healthyPorts(instances), err
	case "subscribe":
		onList := func(instances []model.Instance, _ error) {
			emitChange(service, group, healthyPorts(instances))
		}
		return true, d.naming.Subscribe(&vo.SubscribeParam{
			ServiceName: service, GroupName: group, SubscribeCallback: onList,
		})
	default:
		return nil, fmt.Errorf("unknown op: %s", op)
	}
}

func healthyPorts(instances []model.Instance) []int {
	ports := []int{}
	for _, instance := range instances {
		if instance.Healthy {
			ports = append(ports, int(instance.Port))
		}
	}
	sort.Ints(ports)
	return ports
}
