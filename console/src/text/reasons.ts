/** The server's refusals in Chinese. In English, its own words are shown. */

import type { components } from "../../api";

type Schemas = components["schemas"];

const FIELDS: Record<string, string> = {
  action: "操作",
  appName: "应用",
  betaIps: "Beta 地址",
  content: "内容",
  dataId: "Data ID",
  description: "描述",
  file: "Zip 文件",
  grants: "授权",
  group: "分组",
  import: "导入的内容",
  message: "发布说明",
  metadata: "元数据",
  name: "名称",
  namespace: "命名空间",
  namespaceDesc: "命名空间描述",
  namespaceId: "命名空间 ID",
  namespaceName: "命名空间名称",
  newPassword: "新密码",
  password: "密码",
  release: "本次发布",
  request: "请求",
  "request body": "请求",
  resource: "资源",
  role: "角色",
  rollback: "本次回滚",
  search: "搜索内容",
  tags: "标签",
  tenant: "命名空间",
  ttl: "有效期",
  username: "用户名",
  weight: "权重",
};

const REASONS: Record<Schemas["Code"], string> = {
  missing: "{field}不能为空。",
  "too-long": "{field}不能超过 {most} 个字符。",
  invalid: "{field}无效。",
  "too-large": "{field}超过了大小上限。",
  syntax: "内容有语法错误。",
  "not-found": "找不到所请求的对象。",
  expired: "该版本过旧，已不再保留。",
  "login-needed": "登录已失效。",
  "wrong-password": "用户名或密码错误。",
  "old-password-needed": "修改自己的密码时，必须提供当前密码。",
  "not-admin": "只有管理员可以执行此操作。",
  "not-granted": "你的授权不包含此操作。",
  throttled: "该地址或该用户登录失败的次数过多。",
  conflict: "在此期间有人做了修改。",
  "key-reused": "该幂等键已用于另一个请求。",
  exists: "{name} 已存在。",
  "does-not-exist": "{name} 不存在。",
  "too-many": "已达到 {most} 的上限。",
  "is-admin": "{name} 是管理员，不能删除。",
  "last-admin": "集群必须保留至少一名管理员。",
  "not-empty": "{name} 仍有实例。",
  unavailable: "该节点暂时无法提供服务。",
  "outcome-unknown": "该修改可能已生效，也可能没有。",
  refused: "当前状态不允许此操作。",
};

export function inChinese({ code, values = {} }: Schemas["Problem"]): string | undefined {
  const all: Record<string, string | undefined> = {
    ...values,
    field: FIELDS[values.field ?? ""] ?? values.field,
  };
  return code ? REASONS[code]?.replace(/\{(\w+)\}/g, (_, name: string) => all[name] ?? "") : undefined;
}
