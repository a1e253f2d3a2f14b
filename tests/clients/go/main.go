// Drives the official Go client; ../README.md describes the protocol.
package main

import (
	"bufio"
	"encoding/json"
	"log"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/nacos-group/nacos-sdk-go/clients"
	"github.com/nacos-group/nacos-sdk-go/clients/config_client"
	"github.com/nacos-group/nacos-sdk-go/clients/naming_client"
	"github.com/nacos-group/nacos-sdk-go/common/constant"
	"github.com/nacos-group/nacos-sdk-go/vo"
)

type object = map[string]any

type driver struct {
	settings vo.NacosClientParam
	config   config_client.IConfigClient
	naming   naming_client.INamingClient
}

var (
	stdout     = json.NewEncoder(os.Stdout)
	stdoutLock sync.Mutex
)

func emit(message object) {
	stdoutLock.Lock()
	defer stdoutLock.Unlock()
	if err := stdout.Encode(message); err != nil {
		log.Fatal(err)
	}
}

// orNull turns the empty string, this client's word for "no such config", into null.
func orNull(content string) any {
	if content == "" {
		return nil
	}
	return content
}

func emitChange(dataID, group string, content any) {
	emit(object{"changed": object{"dataId": dataID, "group": group, "content": content}})
}

func onChange(_, group, dataID, content string) {
	emitChange(dataID, group, orNull(content))
}

func (d *driver) execute(line []byte) (any, error) {
	// JSON keys match fields in any case, so a command fills ConfigParam directly.
	var command struct {
		Op   string
		Port uint64
		vo.ConfigParam
	}
	if err := json.Unmarshal(line, &command); err != nil {
		return nil, err
	}
	switch command.Op {
	case "publish":
		return d.config.PublishConfig(command.ConfigParam)
	case "get":
		content, err := d.config.GetConfig(command.ConfigParam)
		return orNull(content), err
	case "delete":
		return d.config.DeleteConfig(command.ConfigParam)
	case "search":
		return d.config.SearchConfig(vo.SearchConfigParam{
			Search: "blur", DataId: command.DataId, Group: command.Group,
		})
	case "listen":
		command.OnChange = onChange
		return true, d.config.ListenConfig(command.ConfigParam)
	default:
		return d.discover(command.Op, command.DataId, command.Group, command.Port)
	}
}

func connect(servers, namespace, username, password string) (*driver, error) {
	param := vo.NacosClientParam{ClientConfig: constant.NewClientConfig(
		constant.WithNamespaceId(namespace),
		constant.WithUsername(username),
		constant.WithPassword(password),
		constant.WithCacheDir("cache"),
		constant.WithLogDir("log"),
	)}
	for _, server := range strings.Split(servers, ",") {
		host, portText, err := net.SplitHostPort(server)
		if err != nil {
			return nil, err
		}
		port, err := strconv.ParseUint(portText, 10, 16)
		if err != nil {
			return nil, err
		}
		param.ServerConfigs = append(param.ServerConfigs, *constant.NewServerConfig(host, port))
	}
	config, err := clients.NewConfigClient(param)
	return &driver{settings: param, config: config}, err
}

func main() {
	// Only protocol lines may reach stdout, whatever a library prints.
	os.Stdout = os.Stderr

	d, err := connect(os.Args[1], os.Args[2], os.Args[3], os.Args[4])
	if err != nil {
		log.Fatal(err)
	}
	stdin := bufio.NewScanner(os.Stdin)
	stdin.Buffer(nil, 1<<30) // A command holds a whole config; the default limit is 64 KiB.
	for stdin.Scan() {
		if value, err := d.execute(stdin.Bytes()); err != nil {
			emit(object{"error": err.Error()})
		} else {
			emit(object{"ok": value})
		}
	}
	if err := stdin.Err(); err != nil {
		log.Fatal(err)
	}
}
